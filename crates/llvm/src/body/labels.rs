//! Ties each `blockaddress` to its block. The constant may be read before the function is, so it
//! names the block by a label that is made from the block's name.

use hashbrown::HashMap;
use passwright_ir::{Context, Global, Symbol};

use super::Body;
use crate::lexer::{Name, Result, error_at};

pub(crate) fn label(cx: &Context, block: &Name<'_>) -> Symbol {
    match block {
        Name::Number(number) => cx.symbol(number.to_string()),
        Name::Text(text) => cx.symbol([b"%", &text[..]].concat()),
    }
}

pub(crate) fn bind_labels<'u>(
    cx: &Context,
    bodies: &mut [Body],
    uses: impl Iterator<Item = &'u (Global, Symbol, usize)>,
) -> Result<()> {
    let mut blocks_of = HashMap::new();
    for &(global, wanted, at) in uses {
        // Bodies are in the order of their globals.
        let index = bodies.binary_search_by_key(&global, |body| body.function.global());
        let body = &mut bodies
            [index.map_err(|_| error_at(at, "`blockaddress` needs a function that has a body"))?];
        let blocks: &HashMap<_, _> = blocks_of.entry(global).or_insert_with(|| {
            let numbered =
                body.block_numbers.iter().map(|&(number, block)| (Name::Number(number), block));
            let named = body
                .function
                .blocks()
                .map(|block| (Name::Text(body.function.name(block).into()), block));
            let named = named.filter(|&(_, block)| !body.function.name(block).is_empty());
            numbered.chain(named).map(|(name, block)| (label(cx, &name), block)).collect()
        });
        let block =
            blocks.get(&wanted).ok_or_else(|| error_at(at, "the function has no such block"))?;
        body.function.set_label(*block, wanted);
    }
    Ok(())
}
