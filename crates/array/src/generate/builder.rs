//! The builder methods that the generators share. Each generator is a tuple around a `Program`.

/// Those of every generator, and with `folds` those of reductions and scans too.
macro_rules! builder_methods {
    () => {
        /// The kernel's name in errors, profiles and captures. The default is the generator's, in lower case.
        pub fn name(mut self, name: &str) -> Result<Self> {
            self.0.set_name(name).map(|()| self)
        }

        /// Source that goes before the code, such as `__device__` functions. It sees the placeholders.
        #[must_use]
        pub fn preamble(mut self, source: &str) -> Self {
            self.0.edit().preamble = source.to_owned();
            self
        }

        /// Options, defines and headers for the compiler.
        #[must_use]
        pub fn options(mut self, options: kernsmith_runtime::CompileOptions) -> Self {
            self.0.edit().options = options;
            self
        }

        /// For the Python package: whether each input, and then each output, is `raw`.
        #[doc(hidden)]
        pub fn raw_parameters(&self) -> Vec<bool> {
            self.0.raw_parameters()
        }
    };
    (folds) => {
        builder_methods!();

        /// The type of `a` and `b`, by default the result's. `wide T` is the widest type of the same kind as `T`.
        /// A reduction also takes a struct of the preamble, of up to 128 bytes.
        pub fn accumulator(mut self, ty: &str) -> Result<Self> {
            self.0.set_accumulator(ty).map(|()| self)
        }

        /// Each result, as an expression of its total `a` and the count `n`. The default is `a`. A reduction
        /// also takes statements that assign its results by name, as in `lo = a.x; hi = a.y`.
        #[must_use]
        pub fn finish(mut self, expression: &str) -> Self {
            self.0.edit().fold.finish = expression.to_owned();
            self
        }
    };
}
pub(super) use builder_methods;
