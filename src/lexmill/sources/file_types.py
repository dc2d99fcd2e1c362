"""File types by name, and the reasons to skip a file. The reasons are stored in a release's manifest."""

import re
from pathlib import Path

from lexmill.config.source import Format, SourceSettings
from lexmill.io.paths import is_regular_file
from lexmill.sources.name_patterns import find_file_encoding

COMPRESSION_EXTENSIONS = re.compile(r"(\.(gz|gzip|bz2|xz|zst|zstd))+$", re.IGNORECASE)
# Wikipedia's larger dumps are split into files such as pages-articles1.xml-p1p41242.bz2.
DUMP_PART_SUFFIX = re.compile(r"(?<=\.xml)-p\d+p\d+.*")
FORMAT_BY_EXTENSION: dict[str, Format] = {
    **dict.fromkeys(("html", "htm", "xhtml", "shtml"), "html"),
    **dict.fromkeys(("md", "markdown", "mdx"), "markdown"),
    **dict.fromkeys(("srt", "vtt", "ass", "ssa"), "subtitles"),
    **dict.fromkeys(("jsonl", "ndjson", "json"), "jsonl"),
    **dict.fromkeys(("xlsx", "xlsm", "xlsb", "xls", "ods"), "xlsx"),
    **dict.fromkeys(("arrow", "feather"), "arrow"),
    **dict.fromkeys(("conll", "conllu", "conllx"), "conll"),
    "docx": "docx",
    "pptx": "pptx",
    "pdf": "pdf",
    "csv": "csv",
    "tsv": "tsv",
    "parquet": "parquet",
    "xml": "xml",
}
ARCHIVE_EXTENSIONS = ("zip", "tar", "tgz", "tbz2", "txz")
OFFICE_FORMATS = ("docx", "pptx", "xlsx")  # Zip archives that are read as one document.

# The files that these reasons skip contain none of the user's text.
BINARY_REASON = "not a text file"
HIDDEN_REASON = "hidden"
SYSTEM_REASON = "a system file"
TEMPORARY_REASON = "a temporary file"
GENERATED_REASON = "lexmill's own"
SITE_ASSET_REASON = "a web site's script, style or source"
DATASET_METADATA_REASON = "a dataset's metadata"
EXCLUDED_REASON = "excluded"
SPECIAL_FILE_REASON = "a broken link or a special file"
ARCHIVE_LINK_REASON = "a link or a special file"
SYMLINK_LOOP_REASON = "a symlink to a parent directory"
NOISE_REASONS = {
    *(BINARY_REASON, HIDDEN_REASON, SYSTEM_REASON, TEMPORARY_REASON, GENERATED_REASON, SITE_ASSET_REASON),
    *(DATASET_METADATA_REASON, EXCLUDED_REASON, SPECIAL_FILE_REASON, ARCHIVE_LINK_REASON, SYMLINK_LOOP_REASON),
}

NO_TEXT_REASON = "a document without text"
UNSUPPORTED_DOCUMENT_REASON = "an unsupported document format"
UNSUPPORTED_REASONS = {
    extension: reason
    for reason, extensions in {
        BINARY_REASON: "png jpg jpeg gif bmp tif tiff webp heic svg ico xpm eps psd mp3 mp4 m4a wav ogg flac mov avi"
        " mkv webm woff woff2 ttf otf eot exe dll so pyc npy npz pkl",
        UNSUPPORTED_DOCUMENT_REASON: "doc docm dotx ppt pptm ppsx odt odp rtf epub mobi chm wps msg pst vsdx",
        "an unsupported archive format": "7z rar",
    }.items()
    for extension in extensions.split()
}
# These are text, so a source that sets `format` reads them.
NON_PROSE_REASONS = {
    **dict.fromkeys(("js", "mjs", "css", "scss", "map", "inv"), SITE_ASSET_REASON),
    **dict.fromkeys(("eml", "mbox", "mht", "mhtml", "ipynb", "info"), UNSUPPORTED_DOCUMENT_REASON),
}
DATABASE_EXTENSIONS = {"db", "sqlite", "sqlite3"}
TEMPORARY_EXTENSIONS = {
    *("part", "partial", "crdownload", "swp"),
    *(f"{extension}-{suffix}" for extension in DATABASE_EXTENSIONS for suffix in ("wal", "shm", "journal")),
}
REASON_BY_NAME = {
    **dict.fromkeys(("thumbs.db", "desktop.ini", "__macosx", "_success"), SYSTEM_REASON),
    # Sphinx copies each page's markup into _sources.
    **dict.fromkeys(("_sources", "_static", "robots.txt", "sitemap.xml"), SITE_ASSET_REASON),
    **dict.fromkeys(("dataset_info.json", "dataset_infos.json", "dataset_dict.json"), DATASET_METADATA_REASON),
}
DATASET_CACHE_NAME = re.compile(r"cache-[0-9a-f]{16}.*\.arrow")

YAML_MAPPING_START = re.compile(r"""(?:\s++|#.*+|---|\{)*+["']?[\w.-]+["']? *:""")
CONFIG_KEYS = [re.compile(rf"""(?:^|[\s{{,])["']?{key}["']? *:""") for key in ("corpora", "sources")]


def get_extension(name: str) -> str:
    """Return the lowercase extension before any compression suffix: `csv` for `data/A.CSV.gz`."""
    base_name = COMPRESSION_EXTENSIONS.sub("", DUMP_PART_SUFFIX.sub("", name.rpartition("/")[2].lower()))
    return base_name.rpartition(".")[2] if "." in base_name else ""


def normalize_extension(base_name: str) -> str:
    """Return `B.txt` for `B.TXT.gz`, so that `*.txt` matches it."""
    stem, dot, extension = COMPRESSION_EXTENSIONS.sub("", base_name).rpartition(".")
    return stem + dot + extension.lower() if dot else extension


def get_reader_key(name: str, source: SourceSettings | None = None) -> str:
    """Return the part of a cache key that depends on a file's name."""
    extension = get_extension(name)
    key = FORMAT_BY_EXTENSION.get(extension) or UNSUPPORTED_REASONS.get(extension, "")
    if source and source.exclude and extension in ARCHIVE_EXTENSIONS:  # A pattern may include the archive's name.
        key = name
    encoding = source and find_file_encoding(name, source)
    return f"{key} {encoding}" if encoding else key


def get_directory_skip_reason(base_name: str) -> str | None:
    return HIDDEN_REASON if base_name.startswith(".") else REASON_BY_NAME.get(base_name.lower())


def get_skip_reason(base_name: str, source: SourceSettings) -> str | None:
    """Return why a file in a directory, glob or archive is excluded from the corpus, or None."""
    extension = get_extension(base_name)
    if extension in TEMPORARY_EXTENSIONS or base_name.endswith("~") or base_name.startswith("~$"):
        return TEMPORARY_REASON
    if reason := get_directory_skip_reason(base_name) or UNSUPPORTED_REASONS.get(extension):
        return reason
    if extension == "arrow" and DATASET_CACHE_NAME.fullmatch(base_name):
        return DATASET_METADATA_REASON
    if extension in DATABASE_EXTENSIONS and not source.query:
        return "a database, and the source has no `query`"
    return None if source.format else NON_PROSE_REASONS.get(extension)


def is_unread_document(skip_reason: str) -> bool:
    """Test whether a file that was skipped for `skip_reason` may contain text, so that the user should be told."""
    return skip_reason not in NOISE_REASONS


def find_write_ahead_log(database_path: Path) -> Path | None:
    """Return the file that has a SQLite database's latest transactions, if there is one."""
    log_path = Path(f"{database_path.resolve()}-wal")
    return log_path if is_regular_file(log_path) and log_path.stat().st_size else None


def is_lexmill_config(sample: str) -> bool:
    """Test a file's first lines. A config may contain passwords, so it is never corpus text."""
    return (
        "corpora" in sample
        and bool(YAML_MAPPING_START.match(sample))
        and all(key.search(sample) for key in CONFIG_KEYS)
    )
