from collections import Counter

import pytest

from lexmill.errors import LexmillError
from tests.sources.helpers import make_wiki_dump, make_wiki_page


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("'''Otters''' eat [[fish]]es and [[Crab (animal)|crabs]].", "Otters eat fishes and crabs."),
        ("{{Infobox|a={{b|[[c]]}}\n|d=e\n|}}Otters{{cn}} swim.", "Otters swim."),
        ("A<ref name=x/> b<REF>{{cite|}</ref> c<!-- {{ --> <math>x^{{2}</math>d.", "A b c d."),
        ("[[File:a.jpg|thumb|An [[otter]]]]A[[Datei:b.png]][[Category:Mammals]][[de:Otter]].", "A."),
        ("[[Star Wars: A New Hope]] and [[wikt:otter|otters]]", "Star Wars: A New Hope and otters"),
        ("One.\n== History ==\n* Two\n{| class=x\n|-\n| a\n{|\n| b\n|}\ncell\n|}\nThree.", "One.\x1eTwo\x1eThree."),
        ("See [http://example.org/a the site][http://example.org] <b>now</b>&nbsp;&amp;", "See the site now\xa0&"),
        ("It is {{convert|3|km|mi}} to {{lang|fr|Lyon}} ({{IPA|x}}).", "It is 3 km to Lyon ."),
        ("<nowiki>[[a]]</nowiki> 1 < 2 __NOTOC__", "[[a]] 1 < 2"),
        ("If x<y and y>z then <span style=a>b</span>", "If x<y and y>z then b"),
        ("1990{{ndash}}1995, {{convert|5|to|10|km|mi}}", "1990–1995, 5 to 10 km"),
        ('Here<maplink zoom=5>{"type": "Feature"}</maplink>.', "Here."),
        ("An {{open [[bracket and <ref>a tag", "An open bracket and a tag"),
        ("这是-{zh-tw:軟體;zh-cn:软件;}-和-{zh-hant:滑鼠; zh-hk:老鼠}-。", "这是软件和滑鼠。"),
        ("-{H|zh-cn:软件;zh-tw:軟體}--{T|zh-cn:标题}--{乾}-隆用-{A|zh-hans:鼠标;zh-hant:滑鼠}-", "乾隆用鼠标"),
        ("[[计算机|-{zh-cn:电脑;zh-tw:電腦}-]]-{}-很-{R|快}-[[分类:机器]]{{noteTA|1=zh-cn:a}}", "电脑很快"),
        ("'''水獭'''（{{le|欧亚水獭|Eurasian otter}}）", "水獭（欧亚水獭）"),
    ],
)
def test_markup_is_stripped(read, markup, expected):
    assert read("a.xml", make_wiki_dump(make_wiki_page(markup))) == [expected]


@pytest.mark.parametrize("name", ["a.xml", "dump"])
def test_only_articles_are_read(read, name):
    pages = [
        make_wiki_page("talk", 1),
        make_wiki_page("#x", extra='<redirect title="A"/>'),
        make_wiki_page("{{stub}}"),
        make_wiki_page("ok"),
    ]
    skipped = Counter()
    assert read(name, make_wiki_dump(*pages), skipped) == ["ok"]
    assert skipped == {"not an article": 1, "redirect": 1, "no text": 1}


@pytest.mark.parametrize("delimiter", ["{{", "[[", "-{", "<ref>", "<!--", "[[ ]] ]]", "[//", "<a "])
def test_unclosed_brackets_do_not_drop_the_text(read, delimiter):
    (article,) = read("a.xml", make_wiki_dump(make_wiki_page("Otters swim.\n" + delimiter * 20_000)))
    assert article.startswith("Otters swim.")


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        (make_wiki_dump(make_wiki_page("a"))[:-30], "line 4: invalid XML"),
        ("<rss></rss>", "not a MediaWiki dump"),
        ('<!DOCTYPE a [<!ENTITY b "c">]>' + make_wiki_dump(), "not a MediaWiki dump"),
    ],
)
def test_non_mediawiki_or_invalid_xml_is_an_error(read, xml, message):
    with pytest.raises(LexmillError, match=message):
        read("a.xml", xml, format="mediawiki")
