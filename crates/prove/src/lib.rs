//! Proves that one function refines another, or finds the one input on which it doesn't, with an SMT
//! solver: Bitwuzla, Z3 or cvc5.
//!
//! ```
//! use passwright_interp::{Checker, Verdict};
//! use passwright_prove::{Prover, Solver};
//!
//! let before = passwright_llvm::read(b"define i32 @f(i32 %x) { %y = urem i32 %x, 8  ret i32 %y }")?;
//! let after = passwright_llvm::read(b"define i32 @f(i32 %x) { %y = and i32 %x, 7  ret i32 %y }")?;
//! if let Some(solver) = Solver::find() {
//!     let prover = Prover::new(solver);
//!     let (_, report) = &Checker::new().prover(&prover).modules(&before, &after)[0];
//!     assert_eq!((report.keyword(), &report.verdict), ("proved", &Verdict::Agrees));
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # The idea
//!
//! Both versions are run on symbols, along all their paths at once (`encode`). That gives terms (`smt`)
//! for what each shows the outside world, and for when it is undefined. One formula then says that the
//! original is defined, and that the replacement is not or shows something else (`refinement`,
//! `promises`, `query`). If the solver finds that nothing satisfies it, that is a proof. Otherwise its
//! model becomes an input (`witness`), and the checker runs that.
//!
//! The meaning of the IR is that of LLVM's *Language Reference*. The method is translation validation
//! with bounded unrolling, as in Lopes et al., "Alive2: Bounded Translation Validation for LLVM"
//! (PLDI 2021), but with quantifiers only as a last resort.
//!
//! # The queries
//!
//! Each is a proof by itself if it has no model, but for the second (`prover`).
//!
//! | Query | Suits | Its cost |
//! |---|---|---|
//! | 1. In lockstep: each store must meet a store | Real functions, after most passes | Often none, as all terms cancel |
//! | 2. Byte by byte, without `undef` inputs | Finding a counterexample | An `ite` for each pair of a load and a store |
//! | 3. The same with `undef` inputs | Stores that were moved, merged or dropped | A copy of a value's term for each use |
//! | 4. With the original's choices sought, and not guessed | Folds of `undef` and `freeze` | A quantifier |

mod encode;
mod obstacle;
mod promises;
mod prover;
mod query;
mod refinement;
mod smt;
mod solver;
mod spans;
#[cfg(test)]
mod tests;
mod witness;

pub use prover::Prover;
pub use solver::Solver;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
