//! Calls.

use super::{Fault, Verifier, require};
use crate::{Inst, Op, Type};

impl Verifier<'_> {
    /// Checks a call, and gives the type that its result must have.
    pub(super) fn call(&self, inst: Inst) -> Result<Type, Fault> {
        let (function, cx) = (self.function, self.cx);
        let call = function.call(cx, inst).ok_or("a call needs a callee")?;
        let (signature, args) = (call.signature(), call.args());
        require!(self.is_pointer(call.callee()), "the callee must be a pointer");
        let params = signature.params();
        require!(
            args.len() == params.len() || signature.is_variadic() && args.len() > params.len(),
            "the call has {} arguments for {} parameters",
            args.len(),
            params.len()
        );
        for (index, (&arg, &ty)) in args.iter().zip(params).enumerate() {
            require!(
                ty == Type::METADATA || self.type_of(arg) == ty,
                "argument {index} must have the type `{}`",
                cx.display_type(ty)
            );
        }
        if let (Op::Invoke(_), Some(&unwind)) = (function.op(inst), function.operands(inst).last())
        {
            self.unwinds_to_pad(unwind)?;
        }
        Ok(signature.result())
    }
}
