"""Whatever is done to a file, it is read, or refused with our own error."""

import gzip
import io
import random
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from preflearn import PreferenceDataError, read_choices, read_comparisons, read_label_table
from preflearn.files.fixtures import Terms
from preflearn.files.formats.detect import read_table
from preflearn.files.label_table import is_label_table
from preflearn.files.queries import read_items_or_pairs
from preflearn.files.read_options import LAYOUTS, ReadOptions

TEXTS = [
    'judge,left,right,winner,weight\n1,"a, b",c,left,1\n2,c,d,tie,2.5\n1,d,c,right,1\n',
    "a;b;outcome;neutral\nx;y;0,5;TRUE\ny;z;1;FALSE\n",
    "Title\n\nwinner\tloser\tdraw\nx\ty\t0\ny\tz\t1\nTotal\t\t1\n",
    "i,j,wins,losses,ties,n\n1,2,3,1,0,4\n2,3,0,2,2,4\n",
    "home,away,home_score,away_score\nx,y,1,2\ny,x,0,0\n",
    ",x,y,z\nx,0,1,2\ny,3,0,4\nz,5,6,0\n",
    "x:y,y:z,x:z,age\n1,-1,1,30\n-1,-1,0,40\n",
    "id,ranking,size\n1,x>y=z,1.5\n2,z>x,2\n3,\"['x', 'y']\",3\n",
    "ID,Rank,,,Age\n,x,y,z,Response\n1,1,2,3,30\n2,3,1,2,40\n",
    "1st,2nd,3rd\nx,y,z\nz,x,y\n",
    "judge,item,rank\n1,x,1\n1,y,2\n2,y,1\n2,x,2\n",
    "size,kind,rank_x,rank_y,class\n1.5,p,1,2,u\n2,q,2,1,v\n",
    "id,name,price\n1,x,2.5\n2,y,3\n3,z,NA\n",
    '{"a": "x", "b": {"k": 1}, "winner": "a"}\n{"a": "y", "b": {"k": 2}, "winner": null}\n',
    '{"data": [{"ranking": ["x", ["y", "z"]], "age": 3}, {"ranking": ["z", "x"], "age": 4}]}',
    "# NUMBER VOTERS: 3\n# ALTERNATIVE NAME 1: x\n# ALTERNATIVE NAME 2: y\n2: 1,2\n1: {1,2}\n",
    "2\n1,x\n2,y\n3,3,2\n2,1,2\n1,{1,2}\n",
    "id,task,alt,size,price,choice\n1,1,1,S,2,0\n1,1,2,L,3,1\n1,1,none,,,0\n1,2,1,L,4,1\n1,2,2,S,1,0\n",
    "set,tree,value\n1,x,1\n1,y,0\n1,z,-1\n2,x,-1\n2,y,1\n2,z,0\n",
    "choice,price.xx,price.yy,price.zz,av_xx,av_yy\nyy,1.5,2,3,1,1\nzz,2,,2,0,1\n",
    "size_a,price_a,size_b,price_b,choice\nS,2,L,3,B\nL,4,L,1,neither\n",
    "item1,item2,item3,best,worst\nx,y,z,x,z\nz,x,w,w,\n",
    "id,version,b1,w1,b2,w2\n1,1,1,3,2,1\n2,2,3,2,,\n",
    "version,set,item1,item2,item3\n1,1,x,y,z\n1,2,x,y,w\n2,1,w,y,z\n2,2,x,w,z\n",
    "id,Q1_1,Q1_2,Q1_3,Q1_DO,Q2_1,Q2_2,Q2_3,Q2_DO\n1,2,,1,1|2|3,,1,2,3|2\n2,1,2,,2|1,2,1,,1|3|2\n",
    "@relation r\n@attribute p real\n@attribute 'q' {u,v}\n@attribute L RANKING {x,y}\n@data\n"
    "1,'u',x>y\n{0 2,2 y>x}\n",
    "@relation r\n@attribute p real % c\n@attribute L RANKING {x,y,z}\n@data\n1,'x>y|x>z',{2}\n"
    "2,z>y % c\n",
    'a1\ta2\tlabel\n"x" y\tz\ta1\nz\t"x" y\ttie (both)\n',
    "g_1,g_2,preference,chars_1,chars_2\nx,y,1.2,30,4\ny,z,2,5,60\n",
    "judge,q.x:y,q.y:z,Q1_DO_1,Q1_DO_2\n1,1,-1,1,2\n2,-99,1,2,1\n",
    "day,u,v,best\n1,1,2,1\n1,2,3,3\n2,3,1,3\n",
    "judge,item,order,score\n1,x,1,5\n1,y,2,-99\n2,y,1,2\n2,x,2,3\n",
    'name,e,kind\nx,"[0.1, 2]",p\ny,"[3, 4e-1]",p.\nz,,q\n',
    '[{"data": {"a": "x", "b": "y"}, "annotations": [{"result": [{"value": {"selected": "a"}}]}]}]',
]
PIECES = [
    *(bytes([byte]) for byte in b"\n\r\t\0\xff ,;:\"'[]{}>=#-.01"),
    *b"\xef\xbb\xbf 1e999 nan inf 99999999999999999999".split(),
    *b"\\ud800 null winner rank x ,, \xc2\xb2".split(),
]
OPTIONS = [
    *({"layout": layout} for layout in LAYOUTS),
    *({"layout": layout, "columns": "2-3"} for layout in LAYOUTS),
    *({"header_rows": rows} for rows in (0, 2, 9)),
    {"first": "2", "second": "1"},
    {"outcome": "3", "outcome_codes": "1=first,0=tie"},
    {"judge": "1", "group": "2", "weight": "3"},
    {"unranked": "worst", "exact_names": True, "decimal": ","},
]
CHOICE_OPTIONS = [
    {"none": True},
    {"question": "1", "place": "3"},
    {"place": "4,5", "item": "2"},
    {"item": "", "attributes": "price", "categorical": "price"},
    {"outcome_codes": "positions", "unranked": "worst"},
]
VOTES = {"winner": ["x", "y"], "loser": ["y", "z"]}
KNOWN = read_comparisons(VOTES, items={"name": list("xyz"), "price": [1, 2, 3]})._table


def mutated(data, rng):
    for _ in range(rng.randint(0, 3)):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice([0, 0, 1, 1, 3, 10, len(data)])
        data = (
            data[:start]
            + rng.choice([b"", data[start:end] * 2, *rng.sample(PIECES, 3)])
            + data[end:]
        )
    return data


def read_somehow(data, rng):
    options = rng.choice(OPTIONS)
    shared = {name: options[name] for name in options.keys() & {"columns", "header_rows", "layout"}}
    readers = [
        read_comparisons,
        lambda file: read_comparisons(file, **options),
        lambda file: read_comparisons(VOTES, items=file),
        lambda file: read_label_table(file, **rng.choice([{}, shared])),
        lambda file: read_label_table(file, rows={"id": [1, 2], "x": [3, 4]}),
        lambda file: list(read_items_or_pairs(file, KNOWN, ReadOptions(), Terms())),
        lambda file: read_choices(file, **rng.choice([{}, shared, *CHOICE_OPTIONS])),
        lambda file: read_choices(file, design={"set": [1, 2], "a": ["x", "y"], "b": ["z", "x"]}),
        lambda file: read_choices({"version": [1], "b1": [1], "w1": [2]}, design=file),
        lambda file: is_label_table(read_table(file, ReadOptions()), ReadOptions()),
    ]
    with suppress(PreferenceDataError):
        rng.choices(readers, [4, 4, 1, 2, 1, 1, 5, 1, 1, 1])[0](io.BytesIO(data))
        return True
    return False


def binary_forms():
    frame, parquet, xlsx = pl.DataFrame(VOTES), io.BytesIO(), io.BytesIO()
    frame.write_parquet(parquet)
    with xlsxwriter.Workbook(xlsx) as book:
        frame.write_excel(book, "votes", position="B2")
        book.get_worksheet_by_name("votes").merge_range("D3:D4", "ann")
    np.save(npy := io.BytesIO(), np.eye(3))
    packed = gzip.compress(frame.write_csv().encode(), mtime=0)
    return [parquet.getvalue(), xlsx.getvalue(), npy.getvalue(), packed]


@pytest.mark.filterwarnings("ignore::preflearn.PreferenceWarning")
@pytest.mark.parametrize(
    ("seed", "rounds"), [(0, 15), pytest.param(1, 200, marks=pytest.mark.slow)]
)
@pytest.mark.slow
def test_only_our_own_error_comes_out(seed, rounds):
    rng = random.Random(seed)
    samples = [*map(str.encode, TEXTS), *binary_forms()] * rounds
    was_read = [read_somehow(mutated(data, rng), rng) for data in samples]
    assert 0.1 < sum(was_read) / len(was_read) < 0.9
