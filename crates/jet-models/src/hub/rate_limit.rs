//! The `RateLimit` header. In `"api";r=0;t=55`, no request remains of a quota that renews in 55 s.

use std::time::Duration;

/// The hub counts whole seconds, so the quota may renew up to this much later than it says.
const ROUNDING: Duration = Duration::from_secs(1);

/// How long until every quota that is used up has renewed. `None` if none is used up.
pub(super) fn time_to_renewal(quotas: &str) -> Option<Duration> {
    let used_up = quotas.split(',').filter(|quota| parameter(quota, "r") == Some(0));
    let seconds = used_up.filter_map(|quota| parameter(quota, "t")).max()?;
    Some(Duration::from_secs(seconds).saturating_add(ROUNDING))
}

fn parameter(quota: &str, name: &str) -> Option<u64> {
    let mut parameters = quota.split(';').filter_map(|parameter| parameter.split_once('='));
    parameters.find(|(key, _)| key.trim() == name)?.1.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_quota_that_is_used_up_asks_for_a_pause() {
        for (header, seconds) in [
            (r#""api";r=0;t=55"#, Some(56)),
            (r#""resolvers" ; t = 7 ; r = 0"#, Some(8)),
            (r#""burst";r=0;t=2, "day";r=9;t=900, "api";r=0;t=30"#, Some(31)),
            (r#""api";r=0;t=18446744073709551615"#, Some(u64::MAX)),
            (r#""api";r=10;t=55"#, None),
            (r#""api";r=0"#, None),
            (r#""api";r=0;t=-1"#, None),
            ("", None),
        ] {
            assert_eq!(time_to_renewal(header).map(|it| it.as_secs()), seconds, "{header}");
        }
    }
}
