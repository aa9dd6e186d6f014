//! The attractors crate, tested through its public interface.

mod corpus;
mod formats;
mod parts;
mod reference;
mod routes;
mod samples;
mod sbml;
mod searches;
