use std::io::Cursor;

use ark_bn254::{Fq, Fq2, G2Affine};
use ark_ff::{Field as _, PrimeField};

use super::coordinates::{G1_BYTES, G2_BYTES, write_g1, write_g2};
use super::opening_key::HERMEZ;
use super::*;
use crate::field::bytes;

const POWER: usize = 8;

const NOT_IN_G1: &str = "a point is not in G1, or is the identity";
const NOT_IN_G2: &str = "a point is not in G2, or is the identity";
const NOT_POWERS: &str = "its points are not powers of one number";

/// The header, the powers in G1 and in G2, and a section of no interest.
#[derive(Clone)]
struct Ceremony(Vec<(u32, Vec<u8>)>);

impl Ceremony {
    fn new() -> Self {
        let Reference { powers, opening_key } = Reference::insecure(POWER + 1);
        let power = (POWER as u32).to_le_bytes();
        let header = [&32u32.to_le_bytes()[..], &bytes(Fq::MODULUS), &power, &power].concat();
        let in_g1 = powers.points().take((2 << POWER) - 1).flat_map(write_g1).collect();
        let in_g2 = [G2Affine::generator()].into_iter().chain(opening_key.in_g2).flat_map(write_g2);
        Self(vec![(1, header), (2, in_g1), (3, in_g2.collect()), (7, vec![9; 5])])
    }

    fn with(&self, change: impl FnOnce(&mut Vec<(u32, Vec<u8>)>)) -> Vec<u8> {
        let mut sections = self.0.clone();
        change(&mut sections);
        let mut file =
            [*b"ptau", 1u32.to_le_bytes(), (sections.len() as u32).to_le_bytes()].concat();
        for (id, body) in sections {
            file.extend(
                [&id.to_le_bytes()[..], &(body.len() as u64).to_le_bytes(), &body].concat(),
            );
        }
        file
    }

    fn overwritten(&self, id: usize, at: usize, bytes: &[u8]) -> Vec<u8> {
        self.with(|sections| sections[id - 1].1[at..][..bytes.len()].copy_from_slice(bytes))
    }
}

fn read(file: &[u8], variables: usize) -> Result<Reference, ReferenceError> {
    Reference::from_ptau(Cursor::new(file), variables)
}

#[track_caller]
fn assert_refused(file: &[u8], expected: &str) {
    match read(file, POWER) {
        Err(ReferenceError::Ceremony(cause)) => assert_eq!(cause, expected),
        other => panic!("{:?}", other.err()),
    }
}

#[test]
fn a_ceremony_is_read_with_its_sections_in_any_order() {
    let reference = read(&Ceremony::new().with(|sections| sections.reverse()), POWER).unwrap();
    assert_eq!(reference.to_bytes(), Reference::insecure(POWER).to_bytes());
    assert_eq!((reference.variables(), reference.origin()), (POWER, Origin::Local));
}

#[test]
fn a_small_ceremony_is_refused_with_the_power_needed() {
    let file = Ceremony::new().with(|_| ());
    let message = |variables| read(&file, variables).err().unwrap().to_string();
    assert_eq!(
        message(15),
        "the ceremony file has power 8, and this circuit needs power 15 or more"
    );
    assert_eq!(message(64), "a reference string has 2^8 to 2^20 points, not 2^64");
}

#[test]
fn damage_to_the_container_is_named() {
    let ceremony = Ceremony::new();
    let file = ceremony.with(|_| ());
    let patched =
        |at: usize, bytes: &[u8]| [&file[..at], bytes, &file[at + bytes.len()..]].concat();
    assert_refused(b"", "it is not a snarkjs .ptau file");
    assert_refused(&patched(0, b"zkey"), "it is not a snarkjs .ptau file");
    assert_refused(&patched(4, &[2]), "its version is not 1");
    assert_refused(&patched(8, &[0xff; 4]), "it has too many sections");
    assert_refused(&patched(16, &[0xff; 8]), "it ends too early");
    for length in [4, 11, 20, 70, 1000, file.len() - 1] {
        assert_refused(&file[..length], "it ends too early");
    }
    for at in 0..3 {
        let cause = "a section is missing or repeated";
        assert_refused(&ceremony.with(|sections| drop(sections.remove(at))), cause);
        assert_refused(&ceremony.with(|sections| sections.push(sections[at].clone())), cause);
        let short = ceremony.with(|sections| sections[at].1.truncate(39));
        assert_refused(&short, "a section is too short");
    }
    for at in [0, 4, 35] {
        assert_refused(&ceremony.overwritten(1, at, &[7]), "it is for another curve than BN254");
    }
}

#[test]
fn points_outside_their_groups_are_refused() {
    let ceremony = Ceremony::new();
    let mut unreduced = G1Affine::generator();
    ark_ff::BigInteger::add_with_carry(&mut unreduced.x.0, &Fq::MODULUS);
    for point in [write_g1(unreduced), [0; G1_BYTES], [1; G1_BYTES]] {
        assert_refused(&ceremony.overwritten(2, 0, &point), NOT_IN_G1);
        assert_refused(&ceremony.overwritten(2, 200 * G1_BYTES, &point), NOT_IN_G1);
    }
    let on_twist = (1..).find_map(|x| G2Affine::get_point_from_x_unchecked(Fq2::from(x), false));
    for point in [write_g2(on_twist.unwrap()), [0; G2_BYTES], [1; G2_BYTES]] {
        for power in 1..4 {
            assert_refused(&ceremony.overwritten(3, power * G2_BYTES, &point), NOT_IN_G2);
        }
    }
}

#[test]
fn points_that_are_not_powers_of_one_number_are_refused() {
    let ceremony = Ceremony::new();
    let (in_g1, in_g2) = (write_g1(-G1Affine::generator()), write_g2(HERMEZ));
    let generator = |group| format!("its powers in {group} do not start at the generator");
    assert_refused(&ceremony.overwritten(2, 0, &in_g1), &generator("G1"));
    assert_refused(&ceremony.overwritten(3, 0, &in_g2), &generator("G2"));
    for power in [1, 2, 100, (1 << POWER) - 1] {
        assert_refused(&ceremony.overwritten(2, power * G1_BYTES, &in_g1), NOT_POWERS);
    }
    for power in 1..4 {
        assert_refused(&ceremony.overwritten(3, power * G2_BYTES, &in_g2), NOT_POWERS);
    }
    let swapped = ceremony.with(|sections| sections[1].1.as_chunks_mut::<G1_BYTES>().0.swap(5, 6));
    assert_refused(&swapped, NOT_POWERS);
}

#[test]
fn a_key_cannot_borrow_the_name_of_the_ceremony() {
    let mut key = Reference::insecure(2).opening_key();
    assert_eq!(OpeningKey::from_bytes(&key.to_bytes()).unwrap(), key);
    assert!(OpeningKey::from_bytes(&key.to_bytes()[1..]).is_err());
    key.in_g2[0] = HERMEZ;
    assert_eq!(key.origin(), Origin::Hermez);
    assert!(OpeningKey::from_bytes(&key.to_bytes()).unwrap_err().0.ends_with(NOT_POWERS));
}

#[test]
fn local_strings_differ_and_survive_the_cache() {
    let [first, second] = [(); 2].map(|()| Reference::local(POWER).unwrap().to_bytes());
    assert_ne!(first, second);
    assert_eq!(Reference::from_bytes(&first).unwrap().to_bytes(), first);
    for at in [0, 30, 1000, first.len() - 1] {
        let mut damaged = first.clone();
        damaged[at] ^= 1;
        assert!(Reference::from_bytes(&damaged).is_err());
        assert!(Reference::from_bytes(&first[..at]).is_err());
    }
}

#[test]
fn a_stored_string_with_doctored_powers_is_refused_despite_its_digest() {
    let honest = Reference::insecure(POWER);
    let is_accepted = |change: fn(&mut [G1Affine])| {
        let mut points: Vec<_> = honest.powers.points().collect();
        change(&mut points);
        let doctored = Reference { powers: Bases::new(&points), opening_key: honest.opening_key() };
        Reference::from_bytes(&doctored.to_bytes()).is_ok()
    };
    assert!(is_accepted(|_| ()));
    assert!(!is_accepted(|points| points.swap(5, 6)));
    assert!(!is_accepted(|points| points[(1 << POWER) - 1] = points[0]));
    assert!(!is_accepted(|points| points.iter_mut().for_each(|point| *point = -*point)));
}

#[test]
fn a_commitment_is_the_polynomial_at_the_trapdoor() {
    let (reference, trapdoor) = (Reference::insecure(2), Reference::known_trapdoor());
    let expected = G1Projective::generator() * (Fr::from(7) - Fr::from(3) * trapdoor.square());
    assert_eq!(reference.commit(&[7, 0, -3], &mut Scratch::default()), expected);
    assert_eq!(reference.commit_scalars(&[7, 0, -3].map(Fr::from)), expected);
}
