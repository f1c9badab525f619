//! The data of a request, read where R keeps them, since a copy could be larger than all else.

use extendr_api::deserializer::from_robj;
use extendr_api::{AsTypedSlice, Attributes, Conversions, Length, Rinternals, Robj};
use faer::MatRef;
use longfactor_engine::control::Control;
use longfactor_engine::data::{Column, Moments, Source, Table};
use longfactor_engine::error::Result;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::request::{Matrix, invalid, position};

pub fn decode<T: DeserializeOwned>(value: &Robj) -> Result<T> {
    from_robj(value).map_err(|error| invalid(&error.to_string()))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Layout {
    outcomes: usize,
    groups: usize,
    listwise: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Summary {
    cov: Matrix,
    means: Vec<f64>,
    n: f64,
}

/// The elements of R's list, and its columns. Holding them keeps their vectors borrowable.
pub struct Held {
    fields: Vec<(&'static str, Robj)>,
    columns: Vec<Robj>,
}

/// Data with no R types in them, which a job's thread may read.
pub enum Data<'a> {
    Scores {
        table: Table<'a>,
        members: Vec<Vec<u32>>,
        listwise: bool,
    },
    Moments(usize, Vec<(Moments, f64)>),
}

impl Held {
    pub fn new(data: &Robj) -> Self {
        let fields = data
            .as_list()
            .map_or(Vec::new(), |list| list.iter().collect());
        let mut held = Self {
            fields,
            columns: Vec::new(),
        };
        let columns = held.get("columns").and_then(Conversions::as_list);
        held.columns = columns.map_or(Vec::new(), |list| list.values().collect());
        held
    }

    fn get(&self, name: &str) -> Option<&Robj> {
        let found = self.fields.iter().find(|(key, _)| *key == name);
        found
            .map(|(_, value)| value)
            .filter(|value| !value.is_null())
    }

    /// An element may be absent, but not of another type.
    fn optional<'a, T>(
        &'a self,
        name: &str,
        read: impl Fn(&'a Robj) -> Option<T>,
    ) -> Result<Option<T>> {
        (self
            .get(name)
            .map(|value| read(value).ok_or_else(|| invalid(name))))
        .transpose()
    }

    /// `None` if the request has none.
    pub fn data(&self) -> Result<Option<Data<'_>>> {
        let Some(layout) = self.get("layout").map(decode::<Layout>).transpose()? else {
            return Ok(None);
        };
        let outcomes = layout.outcomes;
        if let Some(groups) = self
            .get("moments")
            .map(decode::<Vec<Summary>>)
            .transpose()?
        {
            let group = |own: &Summary| {
                (
                    Moments::with_constant(&own.means, own.cov.view(), outcomes),
                    own.n,
                )
            };
            return Ok(Some(Data::Moments(
                outcomes,
                groups.iter().map(group).collect(),
            )));
        }
        let rows = self.columns.first().map_or(0, Length::len);
        let columns = self.columns.iter().map(|part| {
            let column = (part.as_typed_slice().map(Column::Real))
                .or_else(|| part.as_typed_slice().map(Column::Integer));
            column
                .filter(|_| part.len() == rows)
                .ok_or_else(|| invalid("column"))
        });
        Ok(Some(Data::Scores {
            table: Table {
                columns: columns.collect::<Result<_>>()?,
                rows,
                own: self.optional("own", matrix)?,
                weights: self.optional("weights", Robj::as_typed_slice)?,
                clusters: self.optional("clusters", Robj::as_typed_slice)?,
                outcomes,
            },
            members: members(
                self.optional("group", Robj::as_typed_slice)?,
                rows,
                layout.groups,
            )?,
            listwise: layout.listwise,
        }))
    }
}

fn matrix(value: &Robj) -> Option<MatRef<'_, f64>> {
    let size: Vec<usize> = value.dim()?.iter().map(|n| n.0 as usize).collect();
    let &[rows, columns] = size.as_slice() else {
        return None;
    };
    Some(MatRef::from_column_major_slice(
        value.as_typed_slice()?,
        rows,
        columns,
    ))
}

/// The rows of each group, from each row's group number; NA is in none.
fn members(codes: Option<&[i32]>, rows: usize, groups: usize) -> Result<Vec<Vec<u32>>> {
    let rows = u32::try_from(rows).map_err(|_| invalid("too many rows"))?;
    let Some(codes) = codes else {
        return Ok(vec![(0..rows).collect()]);
    };
    let mut members = vec![Vec::new(); groups];
    for (row, &group) in (0..rows).zip(codes).filter(|each| *each.1 != i32::MIN) {
        (members
            .get_mut(position(group)?)
            .ok_or_else(|| invalid("group"))?)
        .push(row);
    }
    Ok(members)
}

impl Data<'_> {
    /// The most patterns that a pass over the data can meet.
    pub fn rows(&self) -> usize {
        match self {
            Self::Scores { table, .. } => table.rows,
            Self::Moments(_, groups) => groups.len(),
        }
    }

    pub fn with_source<T>(
        &self,
        control: Control,
        run: impl FnOnce(Source) -> Result<T>,
    ) -> Result<T> {
        match self {
            Self::Moments(outcomes, groups) => run(Source::Moments(*outcomes, groups)),
            Self::Scores {
                table,
                members,
                listwise,
            } => run(Source::Persons(
                table,
                &table.sort_groups(members, *listwise, control)?,
            )),
        }
    }
}
