//! The manual's Rust examples, word for word, run in the root of the checkout.

fn enter_checkout() -> std::io::Result<()> {
    std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

#[test]
fn readme() -> hyperslab::Result<()> {
    enter_checkout()?;
    let array = hyperslab::open("sample/t2m_2021-06-01.nc")?.array("t2m")?;
    let values = array.read::<i16>(&"0,10:20,::2".parse()?)?;
    assert_eq!(values.shape(), [10, 90]);
    Ok(())
}

#[test]
fn coordinates() -> hyperslab::Result<()> {
    enter_checkout()?;
    use hyperslab::{Query, Selection};

    let t2m = hyperslab::open_many(["sample/*.nc"], None)?.array("t2m")?;
    let query = Query::new().at("lat", 40.01).at("lon", -105.27).at("time", "2021-06");
    let indices = t2m.coordinates()?.locate(&query)?;
    let june = t2m.decoded()?.read::<f64>(&Selection::outer(indices))?;
    assert_eq!((june.shape(), june[0]), (&[28][..], 296.75));
    Ok(())
}
