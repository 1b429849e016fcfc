"""Turn a QuestionForm's content into HTML that is safe on the worker site's own pages.

The requester's markup is cleaned by nh3, which keeps only a list of harmless tags and attributes.
"""

import re
from html.entities import name2codepoint
from xml.etree.ElementTree import Element, tostring

import nh3
from markupsafe import Markup, escape

from mturk_pipeline.market.questions.documents import (
    QuestionError,
    allow_only,
    malformed,
    optional,
    parse_tree,
    required,
    required_text,
    text_of,
)

CONTENT_TAGS = ("Title", "Text", "List", "Binary", "EmbeddedBinary", "FormattedContent")
PLAIN_TAGS = (
    "b big blockquote br caption center cite code col colgroup dd del dl dt em h1 h2 h3 h4 h5 h6 "
    "hr i ins li p pre q s small strong sub sup table tbody tfoot thead tr tt u ul"
)
ATTRIBUTES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(PLAIN_TAGS.split(), ()),
    "a": ("href",),
    "font": ("color", "face", "size"),
    "img": ("src", "alt", "width", "height"),
    "ol": ("start", "type"),
    "td": ("colspan", "rowspan"),
    "th": ("colspan", "rowspan", "scope"),
}
COMMON_ATTRIBUTES = ("align", "border", "cellpadding", "dir", "lang", "title", "valign")
CLEANER = nh3.Cleaner(
    tags=set(ATTRIBUTES),
    attributes={tag: {*names, *COMMON_ATTRIBUTES} for tag, names in ATTRIBUTES.items()},
    url_schemes={"http", "https", "mailto"},
    # A link opens in another tab, so that the form stays open.
    set_tag_attribute_values={"a": {"target": "_blank"}, "img": {"referrerpolicy": "no-referrer"}},
)
LINK_ADDRESS = re.compile(r"https?://[^\s/]|mailto:", re.IGNORECASE)
WEB_ADDRESS = re.compile(r"https?://[^\s/]", re.IGNORECASE)
OWN_MEDIA = re.compile(r"/media/[\w-]+(\.\w+)?")


def content_html(parent: Element) -> Markup:
    """The content of an `Overview` or a `QuestionContent`."""
    allow_only(parent, *CONTENT_TAGS)
    return Markup("\n").join(map(_block, parent))


def label_html(element: Element) -> Markup:
    """The `Text`, `FormattedContent` or `Binary` beside a selection."""
    return escape(text_of(element)) if element.tag == "Text" else _block(element)


def _block(element: Element) -> Markup:
    match element.tag:
        case "Title":
            return Markup("<h2>{}</h2>").format(text_of(element))
        case "Text":
            return Markup("<p>{}</p>").format(text_of(element))
        case "List":
            allow_only(element, "ListItem")
            items = (Markup("<li>{}</li>").format(text_of(item)) for item in element)
            return Markup("<ul>{}</ul>").format(Markup().join(items))
        case "FormattedContent":
            return _formatted(text_of(element))
        case _:
            return _media(element)


def _media(element: Element) -> Markup:
    url = required_text(element, "DataURL")
    if not _is_media_address(url):
        raise malformed("DataURL must be an http:// or https:// address.")
    mime_tag = "MimeType" if element.tag == "Binary" else "EmbeddedMimeType"
    media_type = required_text(required(element, mime_tag), "Type")
    shapes = {
        "image": '<img src="{0}" alt="{1}" referrerpolicy="no-referrer">',
        "audio": '<audio controls src="{0}" aria-label="{1}"></audio>',
        "video": '<video controls src="{0}" aria-label="{1}"></video>',
    }
    if media_type not in shapes:
        raise malformed(f"The Type of {element.tag} must be image, audio or video.")
    return Markup(shapes[media_type]).format(
        url, text_of(optional(element, "AltText")) or media_type
    )


def _is_media_address(url: str) -> bool:
    return bool(WEB_ADDRESS.match(url) or OWN_MEDIA.fullmatch(url))


def _formatted(xhtml: str) -> Markup:
    numbered = re.sub(r"&(\w+);", _numeric_reference, xhtml)
    content = parse_tree(f"<content>{numbered}</content>", "XHTMLParseError")
    for element in content.iterfind(".//*"):
        element.tag = element.tag.rpartition("}")[2].lower()
        _check(element)
        if element.tag == "img":
            element.attrib.setdefault("alt", "image")
    return Markup(CLEANER.clean(tostring(content, "unicode", method="html")))


def _numeric_reference(match: re.Match[str]) -> str:
    """XHTML has names such as `&nbsp;`, which XML alone does not know."""
    codepoint = name2codepoint.get(match[1])
    return f"&#{codepoint};" if codepoint else match[0]


def _check(element: Element) -> None:
    """Cleaning would drop these in silence, and the requester should know."""
    if element.tag not in ATTRIBUTES:
        raise _bad_xhtml(
            f"FormattedContent cannot hold <{element.tag}>. Use an HTMLQuestion for that."
        )
    source, link = element.get("src"), element.get("href")
    if element.tag == "img" and source is not None and not _is_media_address(source.strip()):
        raise _bad_xhtml("An image's src must be an http:// or https:// address.")
    if element.tag == "a" and link is not None and not LINK_ADDRESS.match(link.strip()):
        raise _bad_xhtml("A link's href must be an http://, https:// or mailto: address.")


def _bad_xhtml(details: str) -> QuestionError:
    return malformed(details, "XHTMLParseError")
