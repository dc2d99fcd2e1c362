"""A release's file names and schemas. Changing any of them changes the stored format; see docs/release-format.md."""
