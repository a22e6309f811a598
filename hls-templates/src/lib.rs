//! The hand-written C++ and Tcl that go into a compiled folder.
