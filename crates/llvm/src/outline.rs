//! Reads a module without the bodies of its functions, and those one by one when they are needed.
//!
//! A body that is rewritten and printed straight away stays in the cache, and its memory serves the
//! next. Nothing here says what is wrong with a text: [`read`](crate::read) does that, and also
//! takes the few modules whose functions refer to each other's insides.

use passwright_ir::{Context, Function, Global, Module};

use crate::body::{LINE_BYTES, Lifespan, Locals, ParamNames};
use crate::lexer::Lexer;
use crate::module::{Depth, read_items, start_of};
use crate::names::Names;
use crate::origin::Origin;
use crate::parser::Parser;
use crate::split;

/// A body that has not been read.
pub(crate) struct Unread<'a> {
    pub global: Global,
    /// At its `{`.
    pub lex: Lexer<'a>,
    pub param_names: ParamNames<'a>,
}

/// The bodies that a module from [`read_outline`] lacks.
pub struct Bodies<'a> {
    pub(crate) names: Names<'a>,
    pub(crate) origin: Origin,
    /// In the order of their globals.
    pub(crate) unread: Vec<Unread<'a>>,
}

/// The module in `text`, with an empty body for each defined function, and the means to read those
/// one at a time. It is `None` if `text` has a fault, or needs its bodies to be read together:
/// [`read`](crate::read) then gives the error or the module.
pub fn read_outline(text: &[u8]) -> Option<(Module, Bodies<'_>)> {
    let start = start_of(text).ok()?;

    let items = split::by_lines(text, start);
    // A summary is kept only if no body changes.
    if items.iter().any(|item| item.kind == split::ItemKind::Summary) {
        return None;
    }
    read_items(text, &items, Depth::Outline).ok()
}

impl Bodies<'_> {
    fn find(&self, global: Global) -> Option<&Unread<'_>> {
        self.unread.get(self.unread.binary_search_by_key(&global, |it| it.global).ok()?)
    }

    /// About how many lines the body of `global` has.
    pub fn lines(&self, global: Global) -> usize {
        self.find(global).map_or(0, |body| body.lex.rest().len() / LINE_BYTES)
    }

    /// What reads bodies on one thread. `cx` is that of the outline. It gives `None` for a body
    /// that only [`read`](crate::read) can read or explain.
    pub fn reader<'r>(&'r self, cx: &'r Context) -> impl FnMut(Global) -> Option<Function> + 'r {
        let mut parser = Parser::new(cx, &self.names, Lexer::new(&[], 0));
        let mut locals = Locals::default();
        move |global| {
            let unread = self.find(global)?;
            parser.lex = unread.lex;
            let (params, names) = (cx.signature(global).params(), unread.param_names.clone());
            let Ok(body) = parser.body(global, params, names, &mut locals, Lifespan::Short) else {
                (parser, locals) = (Parser::new(cx, &self.names, unread.lex), Locals::default());
                return None;
            };
            let deferred = &parser.deferred;
            let is_sound = deferred.block_addresses.is_empty()
                && deferred.check_addresses(cx).is_ok()
                && self.origin.agrees_with(&body.function, deferred, cx);
            parser.deferred.addresses.clear();
            (is_sound && parser.lex.is_done()).then_some(body.function)
        }
    }
}
