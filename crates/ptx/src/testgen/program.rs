//! What the property and the reducer need of a module.

use passwright_core::Diagnostic;
use passwright_testgen::{Program, Sites};

use crate::Module;
use crate::function::Stmt;
use crate::module::Item;

impl Program for Module {
    const COMMENT: &'static str = "//";
    const SIMPLIFICATIONS: &'static [fn(&mut Self, &mut Sites)] = &[
        |module, sites| {
            module.edit(|module| {
                module.drop_items(|item| matches!(item, Item::Definition(_)) && sites.take())
            })
        },
        |module, sites| {
            module.edit(|module| {
                module.drop_stmts(|stmt| {
                    matches!(stmt, Stmt::Loc(_) | Stmt::Pragma(_)) && sites.take()
                })
            })
        },
        |module, sites| {
            module.edit(|module| module.drop_stmts(|stmt| stmt.inst().is_some() && sites.take()))
        },
        |module, sites| module.edit(|module| module.drop_guards(sites)),
        |module, sites| module.edit(|module| module.drop_unused_names(sites)),
        |module, sites| {
            module.edit(|module| {
                module.drop_items(|item| !matches!(item, Item::Definition(_)) && sites.take())
            })
        },
    ];

    /// Only the text shows whether each name still means what it did.
    fn verify(&self) -> Result<(), Diagnostic> {
        self.reread().map(drop)
    }

    fn without_debug_info(&self) -> Option<Self> {
        let (mut bare, mut had_some) = (self.clone(), false);
        bare.drop_stmts(|stmt| {
            had_some |= matches!(stmt, Stmt::Loc(_));
            matches!(stmt, Stmt::Loc(_))
        });
        had_some.then_some(bare)
    }
}

impl Module {
    fn reread(&self) -> Result<Self, Diagnostic> {
        let module = crate::read(self.to_string().as_bytes())?;
        module.functions.iter().try_for_each(|function| function.verify()).map(|()| module)
    }

    /// Makes an edit, and then brings the tables in line with the text, if that is valid.
    fn edit(&mut self, edit: impl FnOnce(&mut Self)) {
        edit(self);
        if let Ok(tidy) = self.reread() {
            *self = tidy;
        }
    }

    fn drop_items(&mut self, mut goes: impl FnMut(&Item) -> bool) {
        self.items.retain(|item| !goes(item));
    }

    fn drop_stmts(&mut self, mut goes: impl FnMut(&Stmt) -> bool) {
        self.functions.iter_mut().for_each(|function| function.body.retain(|stmt| !goes(stmt)));
    }

    fn drop_guards(&mut self, sites: &mut Sites) {
        for stmt in self.functions.iter_mut().flat_map(|function| &mut function.body) {
            if let Stmt::Inst(inst) = stmt {
                inst.guard.take_if(|_| sites.take());
            }
        }
    }

    /// Drops labels, declarations and empty scopes. The reader refuses the result if one was used.
    fn drop_unused_names(&mut self, sites: &mut Sites) {
        for function in &mut self.functions {
            let mut kept = Vec::new();
            for stmt in std::mem::take(&mut function.body) {
                match stmt {
                    Stmt::Close if matches!(kept.last(), Some(Stmt::Open)) && sites.take() => {
                        drop(kept.pop())
                    }
                    Stmt::Inst(_) | Stmt::Open | Stmt::Close => kept.push(stmt),
                    _ if sites.take() => {}
                    _ => kept.push(stmt),
                }
            }
            function.body = kept;
        }
    }
}
