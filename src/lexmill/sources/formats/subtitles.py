"""SubRip, WebVTT and SubStation subtitles, with one document per cue."""

import re
import warnings

from lexmill.sources.formats.markup import decode_entities
from lexmill.sources.line_joining import join_wrapped_lines
from lexmill.sources.member import Member
from lexmill.sources.sandbox import UnreadableDocumentError

SUBTITLES_START = re.compile(r"\s*(?:WEBVTT|\[Script Info\]|\d+ *\n[\d:,.]+ --> )")
# From a cue's timestamps to the next blank line. pysubs2 would append identifiers and notes to the previous cue.
CUE = re.compile(r"^[\d:,. ]+-->.*(?:\n(?!\d+ *\n[\d:,. ]+-->|[\d:,. ]+-->).+)*", re.MULTILINE)
WORD_TIMESTAMP = re.compile(r"<[\d:.]+>")


def read_cues(member: Member) -> list[str]:
    import pysubs2

    text = member.read_text()
    if "[Script Info]" in text:
        format_name = "ass"
    else:
        format_name = "srt" if re.search(r",\d+ *-->", text) else "vtt"
        text = "\n\n".join(CUE.findall(WORD_TIMESTAMP.sub("", text)))
    try:
        with warnings.catch_warnings(action="ignore"):
            events = pysubs2.SSAFile.from_string(text, format_name)
    except pysubs2.exceptions.Pysubs2Error, ValueError, KeyError:
        raise UnreadableDocumentError("a corrupt document") from None
    return [join_wrapped_lines(decode_entities(event.plaintext)) for event in events if event.is_text]
