"""Read an HTML page into a tree, and find things in it."""

from html.parser import HTMLParser
from xml.etree.ElementTree import Element, SubElement

VOID_TAGS = {"br", "col", "hr", "img", "input", "link", "meta", "source", "wbr"}


class _TreeParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.open = [Element("page")]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        element = SubElement(self.open[-1], tag, {name: value or "" for name, value in attrs})
        if tag not in VOID_TAGS:
            self.open.append(element)

    def handle_endtag(self, tag: str) -> None:
        for depth in range(len(self.open) - 1, 0, -1):
            if self.open[depth].tag == tag:
                del self.open[depth:]
                return

    def handle_data(self, data: str) -> None:
        parent = self.open[-1]
        if len(parent):
            parent[-1].tail = (parent[-1].tail or "") + data
        else:
            parent.text = (parent.text or "") + data


def parse(html: str, only: str = "main") -> Element:
    """The tree from the first `only` element to the last, which is much quicker than the whole."""
    start, end = html.find(f"<{only}"), html.rfind(f"</{only}>")
    parser = _TreeParser()
    parser.feed(html[start:end] if 0 <= start < end else html)
    parser.close()
    return parser.open[0]


def with_class(within: Element, name: str) -> list[Element]:
    return [each for each in within.iter() if name in each.get("class", "").split()]


def with_id(within: Element, name: str) -> Element | None:
    return next((each for each in within.iter() if each.get("id") == name), None)


def text_of(*elements: Element) -> str:
    return " ".join("".join(element.itertext()) for element in elements)


def hidden_fields(form: Element) -> dict[str, str]:
    return {
        field.attrib["name"]: field.get("value", "")
        for field in form.iterfind(".//input[@type='hidden'][@name]")
    }


def choices(form: Element) -> dict[str, list[str]]:
    """The values on offer in each group of radio buttons or check boxes."""
    offered: dict[str, list[str]] = {}
    for field in form.iterfind(".//input[@name]"):
        if field.get("type") in {"radio", "checkbox"}:
            offered.setdefault(field.attrib["name"], []).append(field.get("value", "on"))
    return offered
