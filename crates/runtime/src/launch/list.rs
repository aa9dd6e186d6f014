//! The forms that a whole list of arguments may take.

use super::Arg;

/// The arguments of a launch: a tuple of up to 24 things that convert to [`Arg`], or a list of `Arg`.
///
/// It cannot be implemented elsewhere. To pass a type of your own, convert it to [`Arg`] with `From`.
pub trait Args<'a>: IntoArgs<'a> {}

impl<'a, T: IntoArgs<'a>> Args<'a> for T {}

/// Seals [`Args`], since this module is private.
pub trait IntoArgs<'a> {
    /// The converted arguments.
    #[doc(hidden)]
    fn into_args(self) -> impl AsRef<[Arg<'a>]>;
}

impl<'a> IntoArgs<'a> for &[Arg<'a>] {
    fn into_args(self) -> impl AsRef<[Arg<'a>]> {
        self
    }
}

impl<'a> IntoArgs<'a> for Vec<Arg<'a>> {
    fn into_args(self) -> impl AsRef<[Arg<'a>]> {
        self
    }
}

impl<'a, const N: usize> IntoArgs<'a> for [Arg<'a>; N] {
    fn into_args(self) -> impl AsRef<[Arg<'a>]> {
        self
    }
}

macro_rules! tuples {
    () => {
        impl<'a> IntoArgs<'a> for () {
            fn into_args(self) -> impl AsRef<[Arg<'a>]> {
                []
            }
        }
    };
    ($first:ident $($rest:ident)*) => {
        impl<'a, $first: Into<Arg<'a>>, $($rest: Into<Arg<'a>>),*> IntoArgs<'a> for ($first, $($rest,)*) {
            #[inline]
            #[allow(non_snake_case)]
            fn into_args(self) -> impl AsRef<[Arg<'a>]> {
                let ($first, $($rest,)*) = self;
                [$first.into(), $($rest.into()),*]
            }
        }
        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H I J K L M N O P Q R S T U V W X);
