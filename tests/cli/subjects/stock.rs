// Leaks through the standard library, from a trait's method.
mod stock {
    pub struct Shelf<T>(pub Vec<T>);

    pub trait Refill {
        fn refill(&self);
    }

    impl<T: Clone> Refill for Shelf<T> {
        #[inline(never)]
        fn refill(&self) {
            for _ in 0..10 {
                std::mem::forget(self.0.clone());
            }
        }
    }
}

fn main() {
    stock::Refill::refill(&stock::Shelf(vec![7u64; 100]));
}
