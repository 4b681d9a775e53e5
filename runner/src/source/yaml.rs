//! YAML into wire types. This is the one module that names `serde_yaml`.
//!
//! A wire type is a struct with `#[serde(deny_unknown_fields)]`. It holds [`Text`] wherever a
//! later check may have to point at a value. Avoid `untagged`, `flatten` and `tag`, which lose
//! both a scalar's exact text and its place.

use super::outline::{self, Reflowed};
use super::{Diagnostics, Source};
use crate::model::Result;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, MapAccess, SeqAccess, Visitor};
use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, Range};

pub fn parse<T: DeserializeOwned>(source: &Source) -> Result<T> {
    try_parse(source).map_err(Diagnostics::into_error)
}

/// As [`parse`], for a caller that collects the mistakes of several files.
pub fn try_parse<T: DeserializeOwned>(source: &Source) -> Result<T, Diagnostics> {
    let reflowed = outline::check(source)?;
    let memory = source.text().as_bytes().as_ptr_range();
    PLACES.set(Places { memory: memory.start.addr()..memory.end.addr(), reflowed, last: 0 });
    let parsed = serde_yaml::from_str(source.text());
    PLACES.take();
    parsed.map_err(|error| {
        let at = source.text().floor_char_boundary(error.location().map_or(0, |at| at.index()));
        let word = source.text()[at..].find([':', ',', '\n']).unwrap_or(0);
        let mut diagnostics = Diagnostics::default();
        diagnostics.error(source, at..at + word, reword(&error.to_string()));
        diagnostics
    })
}

/// Puts serde's message in the words of YAML, and adds a suggestion for a misspelt name.
fn reword(message: &str) -> String {
    let message = message.rsplit_once(" at line ").map_or(message, |(message, _)| message);
    for (serde, ours) in [("unknown field `", "key"), ("unknown variant `", "value")] {
        if let Some((word, known)) = message.split_once(serde).and_then(|m| m.1.split_once("`, ")) {
            return unknown(ours, word, known.split('`').skip(1).step_by(2));
        }
    }
    let message = message.replace("missing field", "missing key").replace("sequence", "list");
    match message.split_once("expected struct ") {
        Some((start, _)) => format!("{start}expected keys with values"),
        None => message,
    }
}

/// Says that `word` is no known `what`, and names the nearest, or else all.
pub fn unknown<'a>(what: &str, word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    match crate::lang::suggest(word, known.iter().copied()) {
        Some(near) => format!("unknown {what} `{word}`: did you mean `{near}`?"),
        None if known.is_empty() => format!("unknown {what} `{word}`"),
        None => format!("unknown {what} `{word}`: expected one of `{}`", known.join("`, `")),
    }
}

thread_local! {
    /// Serde hands a type no context, so that of the file being parsed waits here.
    static PLACES: RefCell<Places> = RefCell::default();
}

#[derive(Default)]
struct Places {
    /// The addresses of the file's text. A scalar that is written verbatim is borrowed from it.
    memory: Range<usize>,
    reflowed: Reflowed,
    /// The start of the latest scalar, which stands in for one that has no place of its own.
    last: usize,
}

/// A scalar exactly as written (`007`, `-0.0`, `true`), which knows its place in the file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text {
    text: String,
    start: usize,
}

impl Text {
    /// All of a source that is no YAML, such as an argument.
    pub fn whole(source: &Source) -> Self {
        Self { text: source.text().to_owned(), start: 0 }
    }

    fn placed(text: &str) -> Self {
        PLACES.with_borrow_mut(|places| {
            let address = text.as_ptr().addr();
            if places.memory.contains(&address) {
                places.last = address - places.memory.start;
            } else if let Some(starts) =
                places.reflowed.get_mut(&outline::without_tags(text.trim_end()))
            {
                // An alias may ask for the same place again.
                places.last = starts[0];
                starts.rotate_left(1);
            }
            Self { text: text.to_owned(), start: places.last }
        })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether it was a lone number that a [`Form`] read by value, so that its spelling is lost.
    pub fn is_respelt(&self, source: &Source) -> bool {
        self.text.parse::<i128>().is_ok() && !source.text()[self.start..].starts_with(&self.text)
    }

    /// Its offset in the file, for [`Source::location`].
    pub fn start(&self) -> usize {
        self.start
    }

    /// Its bytes in the file, for [`Diagnostics::error`].
    pub fn span(&self, source: &Source) -> Range<usize> {
        self.span_of(source, 0..self.text.len())
    }

    /// Where a part of the text lies in the file. Folding lines and undoing escapes leave a
    /// scalar's other characters in order, so those are matched one by one.
    pub fn span_of(&self, source: &Source, part: Range<usize>) -> Range<usize> {
        let mut written = source.text().get(self.start..).unwrap_or_default().char_indices();
        let (mut start, mut end) = (None, self.start);
        for (index, wanted) in self.text.char_indices().filter(|(_, c)| !c.is_whitespace()) {
            if index >= part.end && start.is_some() {
                break;
            }
            let Some((at, _)) = written.find(|&(_, c)| c == wanted) else { break };
            start = start.or((index >= part.start).then_some(self.start + at));
            end = self.start + at + wanted.len_utf8();
        }
        start.unwrap_or(end)..end
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.text.fmt(f)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Scalar;
        impl Visitor<'_> for Scalar {
            type Value = Text;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("text (which needs quotes if it starts with `{` or `[`, or holds `: `)")
            }

            fn visit_str<E>(self, text: &str) -> Result<Text, E> {
                Ok(Text::placed(text))
            }
        }
        deserializer.deserialize_str(Scalar)
    }
}

/// A map in the order of the file. No key comes twice: [`parse`] refuses that in every map.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Map<V>(pub Vec<(Text, V)>);

impl<V> Map<V> {
    pub fn get(&self, key: &str) -> Option<&V> {
        self.0.iter().find(|(own, _)| own.as_str() == key).map(|(_, value)| value)
    }
}

impl<V> Default for Map<V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<V> Deref for Map<V> {
    type Target = [(Text, V)];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Map<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries<V>(PhantomData<V>);
        impl<'de, V: Deserialize<'de>> Visitor<'de> for Entries<V> {
            type Value = Map<V>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("keys with values, such as `{key: value}`")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Map<V>, A::Error> {
                let (mut entries, mut keys) = (Vec::new(), rustc_hash::FxHashSet::default());
                while let Some((key, value)) = map.next_entry::<Text, V>()? {
                    // The first pass does not see a key that is an alias.
                    if !keys.insert(key.text.clone()) {
                        return Err(de::Error::custom(format_args!("duplicate key `{key}`")));
                    }
                    entries.push((key, value));
                }
                Ok(Map(entries))
            }
        }
        deserializer.deserialize_map(Entries(PhantomData))
    }
}

/// A value that may take any of YAML's three forms.
///
/// A lone whole number or boolean is read by value, so `0x10` arrives as `16`; a lone fraction is
/// refused. Scalars inside a list or a map keep their text.
#[derive(Clone, Debug, PartialEq, Eq, JsonSchema)]
#[schemars(untagged, inline)]
pub enum Form<M> {
    Scalar(Text),
    List(Vec<Text>),
    Map(M),
}

impl<'de, M: Deserialize<'de>> Deserialize<'de> for Form<M> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Any<M>(PhantomData<M>);
        impl<'de, M: Deserialize<'de>> Visitor<'de> for Any<M> {
            type Value = Form<M>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a name, or a list in `[` and `]`")
            }

            fn visit_str<E>(self, text: &str) -> Result<Form<M>, E> {
                Ok(Form::Scalar(Text::placed(text)))
            }

            fn visit_bool<E: de::Error>(self, value: bool) -> Result<Form<M>, E> {
                self.visit_str(&value.to_string())
            }

            fn visit_u64<E: de::Error>(self, value: u64) -> Result<Form<M>, E> {
                self.visit_str(&value.to_string())
            }

            fn visit_i64<E: de::Error>(self, value: i64) -> Result<Form<M>, E> {
                self.visit_str(&value.to_string())
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Form<M>, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(list)).map(Form::List)
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Form<M>, A::Error> {
                M::deserialize(MapAccessDeserializer::new(map)).map(Form::Map)
            }
        }
        deserializer.deserialize_any(Any(PhantomData))
    }
}

/// A list, where one entry may stand without brackets. It is read as a [`Form`] is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct List(pub Vec<Text>);

impl Deref for List {
    type Target = [Text];

    fn deref(&self) -> &[Text] {
        &self.0
    }
}

impl<'de> Deserialize<'de> for List {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Form::<Vec<Text>>::deserialize(deserializer)? {
            Form::Scalar(one) => Ok(Self(vec![one])),
            // No map reads as a `Vec`, which words the refusal.
            Form::List(many) | Form::Map(many) => Ok(Self(many)),
        }
    }
}

impl JsonSchema for Text {
    fn schema_name() -> Cow<'static, str> {
        "Text".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "number", "boolean"]})
    }
}

impl JsonSchema for List {
    fn schema_name() -> Cow<'static, str> {
        "List".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let one = generator.subschema_for::<Text>();
        json_schema!({"anyOf": [one, {"type": "array", "items": one}]})
    }
}

impl<V: JsonSchema> JsonSchema for Map<V> {
    fn schema_name() -> Cow<'static, str> {
        format!("Map_of_{}", V::schema_name()).into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object", "additionalProperties": generator.subschema_for::<V>()})
    }
}
