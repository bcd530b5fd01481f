//! Weighted max-min fair sharing.

use super::units::Amount;

/// Adds up to `spare` to `grants` in proportion to their weights, none beyond its cap, and returns
/// what is left. `wish` gives the weight and the cap for an index.
pub fn fill<A: Amount>(grants: &mut [A], mut spare: A, wish: impl Fn(usize) -> (u32, A)) -> A {
    let mut open: Vec<_> = (grants.iter().enumerate())
        .map(|(index, grant)| {
            let (weight, cap) = wish(index);
            (
                index,
                i128::from(weight.max(1)),
                i128::from((cap - *grant).get()),
            )
        })
        .filter(|(_, _, room)| *room > 0)
        .collect();
    // Those that are full soonest go first, and leave the rest of their share to the others.
    open.sort_by(|(_, weight, room), (_, other_weight, other_room)| {
        (room * other_weight).cmp(&(other_room * weight))
    });
    let mut weights: i128 = open.iter().map(|(_, weight, _)| weight).sum();
    for (index, weight, room) in open {
        let share = i128::from(spare.get().max(0)) * weight / weights;
        let given = A::new(share.min(room) as i64);
        grants[index] = grants[index] + given;
        spare = spare - given;
        weights -= weight;
    }
    spare
}
