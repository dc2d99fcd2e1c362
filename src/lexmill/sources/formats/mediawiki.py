"""MediaWiki XML dumps, with one document per article."""

from collections.abc import Iterator
from xml.parsers import expat

from lexmill.errors import Setting
from lexmill.sources.formats.wikitext import strip_markup
from lexmill.sources.member import Member

ARTICLE_NAMESPACE = "0"


def read_articles(member: Member) -> Iterator[str]:
    dump_parser = _DumpParser(member)
    try:
        for chunk in member.read_chunks():
            dump_parser.parser.Parse(chunk)
            yield from dump_parser.pop_articles()
        dump_parser.parser.Parse("", True)
    except expat.ExpatError as error:
        problem = f"invalid XML ({expat.ErrorString(error.code)})"
        raise member.create_error(problem, "replace the dump with a complete copy", error.lineno) from None
    yield from dump_parser.pop_articles()


class _DumpParser:
    """Keeps each page's last revision, and nothing once a page is parsed."""

    def __init__(self, member: Member) -> None:
        self.member = member
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartDoctypeDeclHandler = self._reject_document  # Prevents entity expansion attacks.
        self.parser.StartElementHandler = self._handle_root
        self.parser.EndElementHandler = self._handle_end
        self.parser.CharacterDataHandler = self._handle_text
        self.chunks: list[str] = []
        self.text_length = 0
        self.page: dict[str, str] = {}
        self.namespace_names = {"file", "image", "category"}
        self.pending_articles: list[str] = []

    def pop_articles(self) -> Iterator[str]:
        pending_articles, self.pending_articles = self.pending_articles, []
        return (strip_markup(markup, self.namespace_names) for markup in pending_articles)

    def _reject_document(self, *_: object) -> None:
        hint = t"for other XML, set {Setting('format', 'xml')} and {Setting('text_field')}"
        raise self.member.create_error("the XML is not a MediaWiki dump", hint, self.parser.CurrentLineNumber)

    def _handle_root(self, name: str, attributes: dict[str, str]) -> None:
        if name != "mediawiki":
            self._reject_document()
        self.parser.StartElementHandler = self._handle_start

    def _handle_start(self, name: str, attributes: dict[str, str]) -> None:
        self.chunks, self.text_length = [], 0
        if name == "page":
            self.page = {}

    def _handle_text(self, text: str) -> None:
        self.chunks.append(text)
        self.text_length += len(text)
        self.member.validate_record_length(self.text_length, self.parser.CurrentLineNumber)

    def _handle_end(self, name: str) -> None:
        if name in ("ns", "text", "redirect"):
            self.page[name] = "".join(self.chunks)
        elif name == "namespace":
            self.namespace_names.add("".join(self.chunks).lower())
        elif name == "page":
            markup = self.page.get("text", "")
            if self.page.get("ns", ARTICLE_NAMESPACE).strip() != ARTICLE_NAMESPACE:
                self.member.skip_counts["not an article"] += 1
            elif "redirect" in self.page or markup[:20].lstrip().upper().startswith(("#REDIRECT", "#重定向")):
                self.member.skip_counts["redirect"] += 1
            else:
                self.pending_articles.append(markup)
