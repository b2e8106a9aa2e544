//! An instance as the corpus jobs see it.

use wasmtime::{Func, Instance, Memory, Store, Val, ValType};

pub struct Guest {
    store: Store<()>,
    instance: Instance,
    memory: Memory,
}

impl Guest {
    pub fn new((mut store, instance): (Store<()>, Instance)) -> Self {
        let memory = instance
            .exports(&mut store)
            .find_map(|export| export.into_memory());
        Self {
            store,
            instance,
            memory: memory.expect("no memory is exported"),
        }
    }

    fn func(&mut self, export: &str) -> Func {
        self.instance
            .get_func(&mut self.store, export)
            .expect(export)
    }
}

fn number(value: &Val) -> i64 {
    value.i64().or(value.i32().map(i64::from)).unwrap()
}

impl bench_jobs::Guest for Guest {
    fn call(&mut self, export: &str, arguments: &[i64]) -> i64 {
        let func = self.func(export);
        let ty = func.ty(&self.store);
        let arguments = Vec::from_iter(ty.params().zip(arguments).map(|(ty, &number)| match ty {
            ValType::I64 => Val::I64(number),
            ValType::F32 => Val::from(number as f32),
            _ => Val::I32(number as i32),
        }));
        let mut results = vec![Val::I32(0); ty.results().len()];
        func.call(&mut self.store, &arguments, &mut results)
            .unwrap();
        results.first().map_or(0, number)
    }

    fn repeat(&mut self, export: &str, argument: i32, times: u32) {
        let func = self.func(export).typed::<i32, ()>(&self.store).unwrap();
        for _ in 0..times {
            func.call(&mut self.store, argument).unwrap();
        }
    }

    fn global(&mut self, export: &str) -> i64 {
        let global = self
            .instance
            .get_global(&mut self.store, export)
            .expect(export);
        number(&global.get(&mut self.store))
    }

    fn grow(&mut self, pages: u64) {
        self.memory.grow(&mut self.store, pages).unwrap();
    }

    fn bytes(&mut self, address: i64) -> &mut [u8] {
        &mut self.memory.data_mut(&mut self.store)[address as usize..]
    }
}
