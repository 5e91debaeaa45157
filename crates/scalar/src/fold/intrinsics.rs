//! Folds the intrinsics that have one exact answer.

use passwright_core::{Flags, Int, IntOp, NoValue, Rounding};
use passwright_ir::{Constant, Intrinsic, Type};

use super::Folder;

impl Folder<'_> {
    pub(super) fn intrinsic(
        self,
        intrinsic: Intrinsic,
        flags: Flags,
        ty: Type,
        args: &[Constant],
    ) -> Option<Constant> {
        use {IntOp::*, Intrinsic::*};
        let cx = self.cx;
        let overflowing = |op, wrap| {
            let (value, overflow) =
                cx.as_int(args[0])?.overflowing(op, wrap, cx.as_int(args[1])?).ok()?;
            Some(cx.aggregate(ty, &[cx.int_constant(value), overflow.into()]))
        };
        let reduce = |op| {
            let lanes = cx
                .member_count(cx.constant_data(args[0]).ty)
                .filter(|&count| count <= super::MOST_MEMBERS)?;
            let lane = |index| cx.as_int(cx.constant_member(args[0], index)?);
            let step = |all: Int, index| all.binary(op, Flags::empty(), lane(index)?).ok();
            Some(cx.int_constant((1..lanes).try_fold(lane(0)?.clone(), step)?))
        };
        match intrinsic {
            Expect | ExpectWithProbability => Some(args[0]),
            SAddWithOverflow => overflowing(Add, Flags::NSW),
            UAddWithOverflow => overflowing(Add, Flags::NUW),
            SSubWithOverflow => overflowing(Sub, Flags::NSW),
            USubWithOverflow => overflowing(Sub, Flags::NUW),
            SMulWithOverflow => overflowing(Mul, Flags::NSW),
            UMulWithOverflow => overflowing(Mul, Flags::NUW),
            VectorReduceAdd => reduce(Add),
            VectorReduceMul => reduce(Mul),
            VectorReduceAnd => reduce(And),
            VectorReduceOr => reduce(Or),
            VectorReduceXor => reduce(Xor),
            _ => self.lanewise(ty, args, |ty, lanes| {
                match self.int_intrinsic(intrinsic, ty, lanes) {
                    Some(result) => {
                        self.or_poison(ty, result, |value| Some(cx.int_constant(value)))
                    }
                    None => self.float_intrinsic(intrinsic, flags, ty, lanes),
                }
            }),
        }
    }

    fn int_intrinsic(
        self,
        intrinsic: Intrinsic,
        ty: Type,
        args: &[Constant],
    ) -> Option<Result<Int, NoValue>> {
        use {IntOp::*, Intrinsic::*};
        let width = self.cx.int_width(ty)?;
        let arg = |index: usize| self.cx.as_int(*args.get(index)?);
        let count = |count: u32| Int::from_u64(width, count.into());
        let poison_flag = args.get(1) == Some(&Constant::TRUE);
        Some(Ok(match intrinsic {
            Abs if poison_flag && arg(0)?.is_signed_min() => return Some(Err(NoValue::Poison)),
            Ctlz | Cttz if poison_flag && arg(0)?.is_zero() => return Some(Err(NoValue::Poison)),
            Abs => arg(0)?.abs(),
            Ctlz => count(arg(0)?.leading_zeros()),
            Cttz => count(arg(0)?.trailing_zeros()),
            Ctpop => count(arg(0)?.count_ones()),
            Bswap => arg(0)?.swap_bytes(),
            BitReverse => arg(0)?.reverse_bits(),
            SMax => std::cmp::max_by(arg(0)?, arg(1)?, |a, b| a.cmp_signed(b)).clone(),
            SMin => std::cmp::min_by(arg(0)?, arg(1)?, |a, b| a.cmp_signed(b)).clone(),
            UMax => std::cmp::max_by(arg(0)?, arg(1)?, |a, b| a.cmp_unsigned(b)).clone(),
            UMin => std::cmp::min_by(arg(0)?, arg(1)?, |a, b| a.cmp_unsigned(b)).clone(),
            SCmp => Int::from_i64(width, arg(0)?.cmp_signed(arg(1)?) as i64),
            UCmp => Int::from_i64(width, arg(0)?.cmp_unsigned(arg(1)?) as i64),
            FShl => arg(0)?.funnel_left(arg(1)?, arg(2)?),
            FShr => arg(0)?.funnel_right(arg(1)?, arg(2)?),
            SAddSat => return Some(arg(0)?.saturating(Add, Flags::NSW, arg(1)?)),
            UAddSat => return Some(arg(0)?.saturating(Add, Flags::NUW, arg(1)?)),
            SSubSat => return Some(arg(0)?.saturating(Sub, Flags::NSW, arg(1)?)),
            USubSat => return Some(arg(0)?.saturating(Sub, Flags::NUW, arg(1)?)),
            FpToSiSat => self.float(args[0])?.to_signed_saturating(width),
            FpToUiSat => self.float(args[0])?.to_unsigned_saturating(width),
            _ => return None,
        }))
    }

    fn float_intrinsic(
        self,
        intrinsic: Intrinsic,
        flags: Flags,
        ty: Type,
        args: &[Constant],
    ) -> Option<Constant> {
        use Intrinsic::*;
        // What these do with a NaN has changed between versions of LLVM.
        let arg = |index: usize| self.float(*args.get(index)?).filter(|value| !value.is_nan());
        let value = match intrinsic {
            FAbs => arg(0)?.abs(),
            Sqrt => arg(0)?.sqrt(),
            Floor => arg(0)?.round(Rounding::Down),
            Ceil => arg(0)?.round(Rounding::Up),
            Trunc => arg(0)?.round(Rounding::TowardZero),
            Round => arg(0)?.round(Rounding::NearestAway),
            RoundEven | Rint | NearbyInt => arg(0)?.round(Rounding::NearestEven),
            CopySign => arg(0)?.copy_sign(arg(1)?),
            Minimum | MinNum | MinimumNum => arg(0)?.minimum(arg(1)?),
            Maximum | MaxNum | MaximumNum => arg(0)?.maximum(arg(1)?),
            Fma | FMulAdd => arg(0)?.mul_add(arg(1)?, arg(2)?),
            _ => return None,
        };
        self.float_result(ty, value.allowed_by(flags))
    }
}
