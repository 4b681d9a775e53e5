/// Like many vector libraries, this uses a fused instruction where the target has one.
/// The repair is to take the same branch everywhere.
pub fn advance(position: f64, speed: f64, time: f64) -> f64 {
    if cfg!(any(target_arch = "aarch64", target_feature = "fma")) {
        speed.mul_add(time, position)
    } else {
        speed * time + position
    }
}

#[cfg(test)]
mod tests {
    use super::advance;

    #[test]
    fn a_body_at_rest_stays_put() {
        let position = advance(0.1, 0.0, 0.7);
        println!("at_rest={:#018x}", position.to_bits());
        assert_eq!(position, 0.1);
    }

    #[test]
    fn a_body_moves_by_speed_times_time() {
        let position = advance(0.1, 0.1, 0.7);
        println!("moved={:#018x}", position.to_bits());
        assert!((position - 0.17).abs() < 1e-12);
    }
}
