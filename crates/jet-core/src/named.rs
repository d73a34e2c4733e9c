//! Enums that users spell by name in flags and files.

/// Declares an enum with `NAMES`, `Display`, `FromStr` and serde support from one list of names.
/// The first variant is the default.
#[macro_export]
macro_rules! named_enum {
    ($(#[$doc:meta])* $name:ident {
        $(#[$first_doc:meta])* $first:ident = $first_text:literal,
        $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)*
    }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum $name {
            $(#[$first_doc])* #[default] #[serde(rename = $first_text)] $first,
            $($(#[$variant_doc])* #[serde(rename = $text)] $variant,)*
        }

        impl $name {
            /// Every name that `from_str` accepts.
            pub const NAMES: &'static [&'static str] = &[$first_text, $($text),*];
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(match self {
                    Self::$first => $first_text,
                    $(Self::$variant => $text,)*
                })
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                match text.to_ascii_lowercase().as_str() {
                    $first_text => Ok(Self::$first),
                    $($text => Ok(Self::$variant),)*
                    _ => Err($crate::Error::new(
                        $crate::ErrorCode::InvalidConfig,
                        format!("{text:?} is not one of {}", Self::NAMES.join(", ")),
                    )),
                }
            }
        }
    };
}
