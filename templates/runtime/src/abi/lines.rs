//! Where a module's instructions come from in its source. Only backtraces decode this.

/// It follows the [`ModuleInfo`](super::info::ModuleInfo), if the module has DWARF.
#[derive(Debug, Default)]
pub struct Lines<'a> {
    pub strings: Vec<&'a str>,
    pub scopes: Vec<Scope>,
    pub rows: Vec<Row>,
    pub inlined: Vec<Inlined>,
}
wire!('a, struct Lines<'a> { strings, scopes, rows, inlined });

/// A function of the source, or one inlined copy of it. A link counts from 1, and 0 is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scope {
    /// Links to `strings`, as does `file`.
    pub name: u32,
    pub file: u32,
    /// Links to the earlier scope that it was inlined into.
    pub caller: u32,
    pub caller_line: u32,
}
wire!('a, struct Scope { name, file, caller, caller_line });

/// Holds for the sites from its own offset up to the next row's.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// From the offset of the row before.
    pub distance: u32,
    /// Links to `scopes`.
    pub scope: u32,
    /// 0 if it is not known.
    pub line: u32,
}
wire!('a, struct Row { distance, scope, line });

/// The calls by which one function was inlined into another, if that happened only once.
#[derive(Debug)]
pub struct Inlined {
    /// The indices of the two.
    pub inner: u32,
    pub outer: u32,
    /// Their offsets, innermost first.
    pub calls: Vec<u32>,
}
wire!('a, struct Inlined { inner, outer, calls });

/// A line of a function in the source.
pub struct Place<'a> {
    pub name: Option<&'a str>,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
}

impl<'a> Lines<'a> {
    /// The place of the site at `offset`, and then those that it was inlined into.
    pub fn places(&self, offset: u32) -> Vec<Place<'a>> {
        let mut start = 0;
        let before = self.rows.iter().take_while(|row| {
            start += row.distance;
            start <= offset
        });
        let (mut link, mut line) = before.last().map_or((0, 0), |row| (row.scope, row.line));
        let string = |link: u32| Some(self.strings[link.checked_sub(1)? as usize]);
        let mut places = Vec::new();
        while let Some(scope) = link.checked_sub(1).map(|it| self.scopes[it as usize]) {
            places.push(Place {
                name: string(scope.name),
                file: string(scope.file),
                line: (line > 0).then_some(line),
            });
            (link, line) = (scope.caller, scope.caller_line);
        }
        places
    }
}
