"""Write paragraphs in each format that a source can read."""

import csv
import html
import io
import json
import sqlite3
import textwrap
import zlib
from itertools import batched


def save_to_bytes(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


def make_html(paragraphs):
    content = "".join(f"<p>{html.escape(textwrap.fill(text, 60, break_on_hyphens=False))}</p>\n" for text in paragraphs)
    menu = '<nav><a href="/">Home</a></nav>'
    return f"<!DOCTYPE html><title>Site</title><body>{menu}{content}<footer>Imprint</footer><script>var a</script>"


def make_docx(paragraphs):
    import docx

    document = docx.Document()
    document.sections[0].footer.paragraphs[0].text = "Confidential"
    for text in paragraphs:
        paragraph = document.add_paragraph(text[:3])
        paragraph.add_run(text[3:]).bold = True
    return save_to_bytes(document.save)


def make_pptx(paragraphs):
    import pptx

    presentation = pptx.Presentation()
    for texts in batched(paragraphs, 10, strict=False):
        slide = presentation.slides.add_slide(presentation.slide_layouts[6])
        slide.shapes.add_textbox(0, 0, 100, 100).text = "\n".join(texts)
    return save_to_bytes(presentation.save)


def make_xlsx(*sheets):
    import xlsxwriter

    def save(buffer):
        with xlsxwriter.Workbook(buffer, {"in_memory": True, "strings_to_urls": False}) as workbook:
            for rows in sheets:
                sheet = workbook.add_worksheet()
                for index, row in enumerate(rows):
                    sheet.write_row(index, 0, row)

    return save_to_bytes(save)


def make_pdf_from_streams(streams, trailer=b""):
    """Each stream is a page's zlib-compressed content. F1 is a Latin font, and F2 a Chinese one."""
    page_references = b" ".join(b"%d 0 R" % (5 + 2 * index) for index in range(len(streams)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[%b]/Count %d>>" % (page_references, len(streams)),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
        b"<</Type/Font/Subtype/Type0/BaseFont/STSong-Light/Encoding/UniGB-UCS2-H/DescendantFonts[<</Type/Font"
        b"/Subtype/CIDFontType0/BaseFont/STSong-Light"
        b"/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>>>]>>",
    ]
    for stream in streams:
        resources = b"/MediaBox[0 0 595 842]/Resources<</Font<</F1 3 0 R/F2 4 0 R>>>>"
        objects.append(b"<</Type/Page/Parent 2 0 R%b/Contents %d 0 R>>" % (resources, len(objects) + 2))
        objects.append(b"<</Filter/FlateDecode/Length %d>>stream\n%b\nendstream" % (len(stream), stream))
    data, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%b\nendobj\n" % (number, content)
    footer = b"trailer<</Size %d/Root 1 0 R%b>>\nstartxref\n%d\n%%%%EOF\n" % (len(objects) + 1, trailer, len(data))
    return data + table + footer


def make_pdf_from_lines(pages, trailer=b""):
    """Each page is a list of lines, in which an empty one leaves a gap. Pages have a running header and a number."""

    def draw_line(text, y):
        font, data = (b"F1", text.encode()) if text.isascii() else (b"F2", text.encode("utf-16-be"))
        return b"BT /%b 10 Tf 72 %d Td <%b> Tj ET\n" % (font, y, data.hex().encode())

    streams = []
    for number, lines in enumerate(pages, 1):
        body = b"".join(draw_line(text, 730 - 12 * index) for index, text in enumerate(lines) if text)
        margins = draw_line(f"Field guide, part {number}", 800) + draw_line(str(number), 40) if len(pages) > 1 else b""
        streams.append(zlib.compress(body + margins))
    return make_pdf_from_streams(streams, trailer)


def make_pdf(paragraphs):
    lines = [line for text in paragraphs for line in (*textwrap.wrap(text, 70 if text.isascii() else 30), "")]
    return make_pdf_from_lines(list(batched(lines, 50, strict=False)))


def make_arrow(writer_name="new_stream", **columns):
    import pyarrow.ipc

    def save(buffer):
        table = pyarrow.table(columns)
        with getattr(pyarrow.ipc, writer_name)(buffer, table.schema) as writer:
            writer.write_table(table)

    return save_to_bytes(save)


def make_sqlite(paragraphs):
    connection = sqlite3.connect(":memory:")
    connection.execute("create table tickets (id integer primary key, body text)")
    connection.executemany("insert into tickets (body) values (?)", zip(paragraphs, strict=True))
    connection.commit()
    data = connection.serialize()
    connection.close()
    return data


def make_table(paragraphs):
    text = io.StringIO()
    csv.writer(text).writerows([("id", "text"), *enumerate(paragraphs)])
    return text.getvalue()


def make_subtitles(paragraphs):
    cues = (textwrap.fill(text, 40, break_on_hyphens=False) for text in paragraphs)
    return "".join(f"{number}\n00:00:01,000 --> 00:00:03,200\n{cue}\n\n" for number, cue in enumerate(cues, 1))


def make_conllu(paragraphs):
    def format_sentence(text):
        words = text.split() if text.isascii() else list(text)
        return "".join(f"{index}\t{word}\tlemma\tNOUN\tNN\t_\t0\troot\t_\t_\n" for index, word in enumerate(words, 1))

    return "".join(f"# sent_id = 1\n{format_sentence(text)}\n" for text in paragraphs)


# By file name: a function of the paragraphs, and the source's settings.
WRITERS = {
    "a.txt": ("\n".join, {}),
    "a.html": (make_html, {}),
    "a.md": (lambda texts: "\n\n".join(textwrap.fill(text, 60, break_on_hyphens=False) for text in texts), {}),
    "a.docx": (make_docx, {}),
    "a.pptx": (make_pptx, {}),
    "a.pdf": (make_pdf, {}),
    "a.xlsx": (lambda texts: make_xlsx([("id", "text"), *enumerate(texts)]), {}),
    "a.srt": (make_subtitles, {}),
    "a.conllu": (make_conllu, {}),
    "a.arrow": (lambda texts: make_arrow(text=texts), {}),
    "a.feather": (lambda texts: make_arrow("new_file", text=texts), {}),
    "a.db": (make_sqlite, {"query": "select body from tickets"}),
    "a.xml": (lambda texts: "".join(f"<doc><id>7</id><text>{html.escape(text)}</text></doc>\n" for text in texts), {}),
    "a.csv": (make_table, {}),
    "a.jsonl": (lambda texts: "\n".join(json.dumps({"text": f"<p>{html.escape(text)}</p>"}) for text in texts), {}),
    "wiki_00": (lambda texts: "".join(f'<doc id="7" url="u" title="t">\n{text}\n</doc>\n' for text in texts), {}),
}
