//! Enums that are chosen by a word on the command line.

/// Implements `FromStr` for an enum, with an error that lists the words.
macro_rules! choice {
    ($type:ty { $($word:literal => $value:expr),+ $(,)? }) => {
        impl std::str::FromStr for $type {
            type Err = anyhow::Error;

            fn from_str(word: &str) -> anyhow::Result<Self> {
                match word {
                    $($word => Ok($value),)+
                    _ => anyhow::bail!("{word:?} is not one of {}", [$($word),+].join(", ")),
                }
            }
        }
    };
}
pub(crate) use choice;
