//! The values of a GGUF file's metadata.

#[derive(Clone, Debug, PartialEq)]
pub enum GgufValue {
    Bool(bool),
    U32(u32),
    F32(f32),
    Text(String),
    I32s(Vec<i32>),
    F32s(Vec<f32>),
    Texts(Vec<String>),
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for GgufValue {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
value_from!(bool => Bool, u32 => U32, f32 => F32, &str => Text, String => Text);
value_from!(Vec<i32> => I32s, Vec<f32> => F32s, Vec<String> => Texts);
