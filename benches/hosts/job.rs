use guest::{Extern, Func, Val, ValType};

struct Guest(Instance);

impl Guest {
    fn func(&self, export: &str) -> Func {
        match self.0.export(export) {
            Some(Extern::Func(func)) => func,
            _ => panic!("no function is exported as `{export}`"),
        }
    }
}

fn number(value: Option<&Val>) -> i64 {
    match value {
        Some(&Val::I32(number)) => number.into(),
        Some(&Val::I64(number)) => number,
        _ => 0,
    }
}

impl bench_jobs::Guest for Guest {
    fn call(&mut self, export: &str, arguments: &[i64]) -> i64 {
        let func = self.func(export);
        let types = func.ty(&self.0).unwrap().params.iter();
        let arguments = Vec::from_iter(types.zip(arguments).map(|(ty, &number)| match ty {
            ValType::I64 => Val::I64(number),
            ValType::F32 => Val::F32(number as f32),
            _ => Val::I32(number as i32),
        }));
        number(func.call_dynamic(&mut self.0, &arguments).unwrap().first())
    }

    fn repeat(&mut self, export: &str, argument: i32, times: u32) {
        let func = self.func(export);
        for _ in 0..times {
            func.call::<i32, ()>(&mut self.0, argument).unwrap();
        }
    }

    fn global(&mut self, export: &str) -> i64 {
        match self.0.export(export) {
            Some(Extern::Global(global)) => number(Some(&global.get(&self.0).unwrap())),
            _ => panic!("no global is exported as `{export}`"),
        }
    }

    fn grow(&mut self, pages: u64) {
        self.0.memory_mut().grow(pages).unwrap();
    }

    fn bytes(&mut self, address: i64) -> &mut [u8] {
        let memory = self.0.memory_mut();
        let length = memory.len() as i64 - address;
        memory.into_slice_mut(address, length).unwrap()
    }
}

fn main() {
    let job = env!("CARGO_BIN_NAME").trim_end_matches("-worker");
    bench_jobs::serve(job, || Guest(instantiate().unwrap()));
}
