//! What an element's name and attributes say of its text.

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Kind {
    #[default]
    Inline,
    /// It has no content and no end tag.
    Void,
    /// A void element that ends a line.
    Break,
    /// Its content is no markup, and is not shown.
    Raw,
    /// Its content is not shown, or is part of a control.
    Hidden,
    Cell,
    Block,
}

pub fn kind(name: &[u8]) -> Kind {
    match name {
        b"br" | b"hr" => Kind::Break,
        b"area" | b"base" | b"col" | b"embed" | b"frame" | b"img" | b"input" | b"link" | b"meta"
        | b"param" | b"source" | b"track" | b"wbr" => Kind::Void,
        b"iframe" | b"noembed" | b"noscript" | b"script" | b"style" | b"textarea" | b"title" => Kind::Raw,
        b"annotation" | b"audio" | b"button" | b"canvas" | b"dialog" | b"label" | b"noframes" | b"object"
        | b"select" | b"svg" | b"template" | b"video" => Kind::Hidden,
        b"td" | b"th" => Kind::Cell,
        b"address" | b"article" | b"aside" | b"blockquote" | b"caption" | b"center" | b"dd" | b"details"
        | b"div" | b"dl" | b"dt" | b"fieldset" | b"figcaption" | b"figure" | b"footer" | b"form" | b"h1"
        | b"h2" | b"h3" | b"h4" | b"h5" | b"h6" | b"header" | b"li" | b"main" | b"menu" | b"nav" | b"ol"
        | b"p" | b"pre" | b"section" | b"summary" | b"table" | b"tr" | b"ul" => Kind::Block,
        _ => Kind::Inline,
    }
}

/// Whether the start tag `name` ends the innermost element, `open`, whose end tag may be left out.
pub fn ends(name: &[u8], open: &[u8]) -> bool {
    match open {
        b"p" => matches!(kind(name), Kind::Block | Kind::Cell),
        b"a" | b"li" | b"tr" => name == open,
        b"dd" | b"dt" => matches!(name, b"dd" | b"dt"),
        b"td" | b"th" => matches!(name, b"td" | b"th" | b"tr"),
        _ => false,
    }
}

/// Words in a class, ID or role by which sites mark what surrounds their content.
const SURROUNDINGS: [&str; 40] = [
    "ad",
    "ads",
    "advert",
    "advertisement",
    "banner",
    "breadcrumb",
    "breadcrumbs",
    "comment",
    "comments",
    "complementary",
    "consent",
    "contentinfo",
    "cookie",
    "cookies",
    "dialog",
    "disqus",
    "footer",
    "login",
    "masthead",
    "menu",
    "modal",
    "nav",
    "navbar",
    "navfooter",
    "navheader",
    "navigation",
    "newsletter",
    "pager",
    "pagination",
    "popup",
    "promo",
    "related",
    "share",
    "sharing",
    "sidebar",
    "skip",
    "social",
    "sponsored",
    "subscribe",
    "toolbar",
];

/// A start tag.
#[derive(Default)]
pub struct Tag {
    pub name: Vec<u8>,
    pub is_hidden: bool,
    pub is_link: bool,
    /// It says that it holds the page's content.
    pub is_main: bool,
    /// It says that it holds what surrounds the content.
    pub is_surroundings: bool,
}

impl Tag {
    pub fn new(name: &[u8]) -> Self {
        Self {
            name: name.into(),
            is_hidden: matches!(kind(name), Kind::Raw | Kind::Hidden),
            is_link: false,
            is_main: matches!(name, b"main" | b"article"),
            is_surroundings: matches!(name, b"aside" | b"footer" | b"form" | b"menu" | b"nav"),
        }
    }

    pub fn add_attribute(&mut self, name: &[u8]) {
        self.is_hidden |= name == b"hidden";
        self.is_link |= name == b"href" && self.name == b"a";
    }

    pub fn add_value(&mut self, attribute: &[u8], value: &[u8]) {
        match attribute {
            b"role" if value == b"main" => self.is_main = true,
            b"class" | b"id" | b"role" if kind(&self.name) == Kind::Block => {
                let is_mark =
                    |word: &[u8]| SURROUNDINGS.iter().any(|mark| word.eq_ignore_ascii_case(mark.as_bytes()));
                // The ID of a section or heading is often made of its title, which can have any word.
                let is_title = attribute == b"id" && (self.name == b"section" || is_heading(&self.name));
                self.is_surroundings |=
                    !is_title && value.split(|byte| !byte.is_ascii_alphabetic()).any(is_mark);
            }
            b"style" => {
                let style: Vec<u8> =
                    value.iter().filter(|byte| **byte != b' ').map(u8::to_ascii_lowercase).collect();
                self.is_hidden |=
                    style.split(|&byte| byte == b';').any(|rule| rule.starts_with(b"display:none"));
            }
            _ => {}
        }
    }
}

pub fn is_heading(name: &[u8]) -> bool {
    matches!(name, [b'h', b'1'..=b'6'])
}
