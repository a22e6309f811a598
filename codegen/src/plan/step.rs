//! Any one of the kernels.

use trigsmith_runtime_nostd::kernels::{self, Isa, Memory, Step as _, Word};

use super::Owned;

macro_rules! steps {
    ($($name:ident($kernel:ty),)*) => {
        pub enum Step<W: Word> {
            $($name($kernel),)*
        }

        impl<W: Word> Step<W> {
            pub(super) fn call<I: Isa>(&self, isa: I, memory: &mut Memory<W>) -> Option<()> {
                match self {
                    $(Step::$name(kernel) => kernel.call(isa, memory),)*
                }
            }
        }
    };
}

steps! {
    Argmax(kernels::Argmax),
    Binary(kernels::Binary),
    BlockSweep(kernels::BlockSweep<Owned<W>>),
    Constant(kernels::Constant<Owned<W>>),
    Dense(kernels::Dense<Owned<W>>),
    EventSweep(kernels::EventSweep<Owned<W>>),
    Gather(kernels::Gather<Owned<W>>),
    Lookup(kernels::Lookup<Owned<W>>),
    Pool(kernels::Pool<Owned<W>>),
    Replace(kernels::Replace<Owned<W>>),
    Wrap(kernels::Wrap<Owned<W>>),
    Requantise(kernels::Requantise<Owned<W>>),
    Walk(kernels::Walk<Owned<W>>),
    WideDense(kernels::WideDense<Owned<W>>),
}
