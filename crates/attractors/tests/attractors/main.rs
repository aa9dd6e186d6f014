//! The attractors crate, tested through its public interface.

mod corpus;
mod formats;
mod reference;
mod routes;
mod sbml;
mod searches;
