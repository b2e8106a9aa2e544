//! What follows from who calls whom.

use super::FunctionFacts;

pub struct CallGraph {
    /// Every function, callees before their callers except along the edge that closes a cycle.
    pub bottom_up: Vec<u32>,
    /// The longest chain of direct calls below each function, not counting edges that close a
    /// cycle. So every cycle has a call that does not lead to a lower level.
    pub level: Vec<u32>,
    /// Whether an exception may come out of each function.
    pub may_throw: Vec<bool>,
    /// How many direct calls name each function.
    pub call_sites: Vec<u32>,
}

impl CallGraph {
    pub(super) fn new(functions: &[FunctionFacts]) -> Self {
        let bottom_up = post_order(functions);
        let mut level: Vec<Option<u32>> = vec![None; functions.len()];
        for &function in &bottom_up {
            let callees = functions[function as usize].calls.iter();
            let highest = callees.filter_map(|call| level[call.callee as usize]).max();
            level[function as usize] = Some(highest.map_or(0, |highest| highest + 1));
        }
        let mut callers = vec![Vec::new(); functions.len()];
        for (caller, facts) in functions.iter().enumerate() {
            facts
                .calls
                .iter()
                .for_each(|call| callers[call.callee as usize].push(caller));
        }
        let mut may_throw = vec![false; functions.len()];
        let throws_itself =
            |index: &usize| functions[*index].throws || functions[*index].calls_indirectly;
        let mut unvisited: Vec<usize> = (0..functions.len()).filter(throws_itself).collect();
        while let Some(function) = unvisited.pop() {
            if !std::mem::replace(&mut may_throw[function], true) {
                unvisited.extend(&callers[function]);
            }
        }
        Self {
            bottom_up,
            level: level.into_iter().flatten().collect(),
            may_throw,
            call_sites: callers.iter().map(|callers| callers.len() as u32).collect(),
        }
    }
}

fn post_order(functions: &[FunctionFacts]) -> Vec<u32> {
    let mut order = Vec::with_capacity(functions.len());
    let mut seen = vec![false; functions.len()];
    let mut path = Vec::new();
    let mut roots = 0..functions.len() as u32;
    loop {
        let next = match path.last_mut() {
            Some((_, calls)) => Iterator::next(calls).map(|call: &super::Call| call.callee),
            None => roots.next(),
        };
        match next {
            Some(function) if std::mem::replace(&mut seen[function as usize], true) => {}
            Some(function) => path.push((function, functions[function as usize].calls.iter())),
            None => match path.pop() {
                Some((finished, _)) => order.push(finished),
                None => return order,
            },
        }
    }
}
