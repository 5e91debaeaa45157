//! Enums whose variants are spelled as words in text.

/// Defines an enum from a table of variants and their spellings, so that one row serves both the
/// reader and the printer.
///
/// ```
/// passwright_core::keywords! {
///     /// How a result is rounded.
///     pub enum Round { Nearest = "rn", Zero = "rz", }
/// }
///
/// assert_eq!(Round::from_keyword(b"rz"), Some(Round::Zero));
/// assert_eq!(Round::ALL[0].keyword(), "rn");
/// ```
#[macro_export]
macro_rules! keywords {
    (
        $(#[$meta:meta])*
        $vis:vis enum $name:ident { $($(#[$row:meta])* $variant:ident = $text:literal,)* }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        $vis enum $name {
            $(#[doc = concat!("`", $text, "`")] #[doc = ""] $(#[$row])* $variant,)*
        }

        impl $name {
            /// Every variant, in the order of declaration.
            pub const ALL: &'static [Self] = &[$(Self::$variant,)*];

            /// The variant that `word` spells.
            #[inline]
            #[allow(non_upper_case_globals)]
            pub fn from_keyword(word: &[u8]) -> Option<Self> {
                $(const $variant: &[u8] = $text.as_bytes();)*
                match word {
                    $($variant => Some(Self::$variant),)*
                    _ => Option::None,
                }
            }

            /// How this is spelled in text.
            #[inline]
            pub const fn keyword(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }

        impl ::core::fmt::Display for $name {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.write_str(self.keyword())
            }
        }
    };
}
