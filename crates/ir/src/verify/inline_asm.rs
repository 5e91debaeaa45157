//! The constraints of inline assembly, against the call's operands.

use super::{Check, Verifier, require};
use crate::{Attr, Call, InlineAsm, Type};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Output,
    Input,
    Label,
    Clobber,
}

/// The role of one constraint, and whether its operand is an address.
fn parse(constraint: &[u8]) -> Option<(Role, bool)> {
    let (role, rest) = match constraint {
        [b'~', rest @ ..] => (rest.starts_with(b"{").then_some(Role::Clobber)?, rest),
        [b'=', rest @ ..] => (Role::Output, rest),
        [b'!', rest @ ..] => (Role::Label, rest),
        rest => (Role::Input, rest),
    };
    let codes = rest.iter().position(|byte| !b"*&%".contains(byte))?;
    let braces_close =
        rest.iter().rposition(|&byte| byte == b'{') <= rest.iter().rposition(|&byte| byte == b'}');
    let modifiers_fit = role == Role::Output || !rest[..codes].contains(&b'&');
    (braces_close && modifiers_fit).then_some((role, rest.starts_with(b"*")))
}

impl Verifier<'_> {
    /// `targets` is the number of indirect successors of a `callbr`.
    pub(super) fn inline_asm(
        &self,
        call: Call<'_>,
        asm: &InlineAsm,
        targets: Option<usize>,
    ) -> Check {
        let text = self.cx.text(asm.constraints);
        let (mut results, mut args, mut labels, mut latest) = (0, 0, 0, Role::Output);
        for constraint in text.split(|&byte| byte == b',').filter(|_| !text.is_empty()) {
            let (role, indirect) = parse(constraint)
                .ok_or_else(|| format!("`{}` is not a constraint", constraint.escape_ascii()))?;
            require!(
                role >= latest || role == Role::Input && latest == Role::Label,
                "constraints are outputs, then inputs, then clobbers"
            );
            latest = role;
            match role {
                Role::Output if !indirect => results += 1,
                Role::Output | Role::Input => {
                    let typed = call.param_attribute(args, Attr::ElementType).is_some();
                    require!(
                        typed == indirect,
                        "argument {args} needs `elementtype` exactly if its constraint has a `*`"
                    );
                    args += 1;
                }
                Role::Label => labels += 1,
                Role::Clobber => {}
            }
        }
        let result = call.signature().result();
        let returned = match self.cx.as_struct(result) {
            Some(fields) => Some(fields.fields().len()).filter(|&count| count > 1),
            None => Some(usize::from(result != Type::VOID)),
        };
        require!(
            returned == Some(results),
            "the result doesn't match the {results} output constraints"
        );
        require!(
            args == call.args().len() && !call.signature().is_variadic(),
            "the constraints take {args} arguments"
        );
        require!(
            labels == targets.unwrap_or(0),
            "each label constraint needs one target of a `callbr`"
        );
        Ok(())
    }
}
