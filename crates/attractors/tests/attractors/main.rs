//! The attractors crate, tested through its public interface.

mod asynchronous;
mod conditions;
mod convert;
mod corpus;
mod dialects;
mod formats;
mod fuzz;
mod inputs;
mod parts;
mod reference;
mod reports;
mod routes;
mod samples;
mod sbml;
mod scores;
mod screens;
mod searches;
mod stochastic;
mod stochastic_screens;
mod time_limits;
mod updates;
