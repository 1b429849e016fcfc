import pytest
from hypothesis import given, strategies as st

from mturk_pipeline.documents.identifiers import find_identifiers
from mturk_pipeline.documents.masking import mask, mask_item, masked_as, names_in
from mturk_pipeline.records import Item

# Every name, number and address here is made up.
IDENTIFYING = {
    "a record number": [
        "MRN: 4482913",
        "mrn#00123456 has otitis.",
        "MRN4482913",
        "Medical record number is 12-34-56.",
        "Accession no. CT20194411",
        "Patient ID: AB123456",
        "SSN 078-05-1120",
        "Filed under 078-05-1120.",
    ],
    "a phone number": [
        "Results phoned to (215) 555-0134.",
        "Reach her on 215-555-0134",
        "215.555.0134",
        "215 555 0134",
        "Ring +44 20 7946 0958 today.",
        "Her number is 020 7946 0958.",
        "(020) 7946 0958",
        "02 9374 4000",
        "01 99 00 12 34",
        "Call 555-0134.",
        "tel: 2155550134",
    ],
    "an e-mail address": ["Sent to j.doe+ent@mail.example.org."],
    "a street address": [
        "Lives at 42 Maple Street.",
        "1600 N. 5th Ave, Apt 2",
        "221B Old Mill Rd",
        "lives at 12 elm street",
        "42 MAPLE STREET",
        "P.O. Box 77",
    ],
    "a full date": [
        "Compared with 03/14/2019.",
        "Compared with 3/4/19, it is stable.",
        "14.03.2019",
        "2019-03-14T10:00",
        "Seen on March 14, 2019.",
        "the 14th of Mar 2019",
        "14-MAR-19",
        "DOB: 3-4-61",
    ],
    "a titled name": [
        "Discussed with Dr. Okafor.",
        "Mrs O'Neill has tinnitus.",
        "Ms. Étienne",
        "Mr J. Smith",
        "seen by dr. okafor",
        "READ BY DR. JOHN SMITH",
        "DISCUSSED WITH DR. SMITH.",
        "Signed by Ada Okafor, MD",
    ],
}
ORDINARY = [
    "BP 120/80, pulse 72, pain 7/10, vision 20/20/20.",
    "Titrated through 5/10/20 mg, then 250-500-1000 mg daily.",
    "A 3 x 4 x 12 mm nodule at C5-6, 1.2-2.4 cm from the canal.",
    "MR Angiography and MR. No lesion. MS Contin was stopped.",
    "FINDINGS ON MR. THE COCHLEA IS NORMAL.",
    "MRS shows a choline peak. History of MS. The latency is 5 ms. No delay.",
    "Stable since March 2019, and since the 2017 study.",
    "Thresholds at 250 500 1000 Hz and 500 1000 2000 Hz are normal.",
    "Platelets 150,000-400,000; WBC 11.2; ICD-10 H66.90; CPT 70480.",
    "Series 3, image 45/120. 2 Head CT scans were reviewed.",
    "Grade 2 may progress. 3 patients used street drugs. A 3 way catheter is in place.",
    "Took 2 St. John's wort tablets. Give 5 mg @ 8.30 daily.",
    "The medical record of 1200 patients was reviewed. Case number 3 recovered.",
    "HLA-DR Antigens, the Eustachian tube and Meniere's disease.",
    "Doctor advised rest. Miss a dose and symptoms return.",
    "A Jackson Pratt drain, and Ramsay Hunt Syndrome. Chest X-Ray Report: Right Upper Lobe.",
    "Family history: mother Alzheimer's, father Parkinson disease, sister COPD.",
    "A 4 Chamber View, a 6 Minute Walk, and L4 5TH rib. Give Heparin, SC 10000 units.",
    "Apgar scores were 8/9. The ratio was 0.12.",
    "肝内见1.5cm低密度灶，较2023年3月增大。医生：建议三个月后复查。",
]


@pytest.mark.parametrize(
    ("kind", "text"), [(kind, text) for kind, texts in IDENTIFYING.items() for text in texts]
)
def test_an_identifier_is_found_and_named_by_its_kind(kind, text):
    assert find_identifiers(text) == [kind]


@pytest.mark.parametrize("text", ORDINARY)
def test_an_ordinary_clinical_sentence_is_left_alone(text):
    assert find_identifiers(text) == []
    assert mask(text).text == text


@pytest.mark.parametrize("run", ["1", "1-", "a@", "a.", "Dr", "1 A ", "mrn ", "Jane "])
def test_a_long_repetitive_text_does_not_hang_the_screen(run):
    assert mask(run * 3_000 + " and 03/14/2019").text.endswith(" and [DATE]")


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Dr. Ștefănescu told Mr. Řezáč and Ms. Hồ.", "[NAME] told [NAME] and [NAME]."),
        ("MRN: 4482913-A has otitis.", "MRN: [NUMBER] has otitis."),
        ("NHS number 943 476 5919.", "NHS number [NUMBER]."),
        ("Call 555-0134 or (215) 555-0134.", "Call [PHONE] or [PHONE]."),
        ("Sent to j.doe+ent@mail.example.org.", "Sent to [EMAIL]."),
        ("At 42 Maple St., Apt 2, Oak Falls, PA 19104 now.", "At [ADDRESS] now."),
        ("Seen on 3-4-61 and March  14,\n2019.", "Seen on [DATE] and [DATE]."),
        ("Dr. Ada B. Okafor-Łukasz's note. The end.", "[NAME]'s note. The end."),
        ("Mrs O'Neill and Dr. van der Berg agree.", "[NAME] and [NAME] agree."),
        ("READ BY DR. JOHN MCKAY AT NOON", "READ BY [NAME] AT NOON"),
        ("See CT123456 of 03-04-19, 1000000 IU.", "See [NUMBER] of [DATE], 1000000 IU."),
        ("Lives at 9 Elm Grove. Ring 215-555-0134 x12.", "Lives at [ADDRESS]. Ring [PHONE]."),
        (
            "Dear Jane Q. Okafor, Priya van Dijk's scan is back.",
            "Dear [NAME], [NAME]'s scan is back.",
        ),
        ("Mary-Jane O'Neill came with her son Chidi.", "[NAME] came with her son [NAME]."),
        ("Moved to Flat 2b, 14 Orchard Gardens, N1 9GU.", "Moved to [ADDRESS], [ADDRESS]."),
        ("Near 80 Mill lane and Oak Falls, PA 19104.", "Near [ADDRESS] and [ADDRESS]."),
        ("Ada Okafor, MD", "[NAME], MD"),
        ("Patient: DOE, JANE DOB: 3/4/61", "Patient: [NAME] DOB: [DATE]"),
        ("Dr. Okafor\n\nHeart normal.", "[NAME]\n\nHeart normal."),
        ("Surname: Featherstone. My name is Olu.", "Surname: [NAME]. My name is [NAME]."),
        ("Patient | Zbigniew Wrona | MRN | 48213", "Patient | [NAME] | MRN | [NUMBER]"),
        ("Frau Dr. med. Lang sah Herrn Roth am 3. März 2024.", "[NAME] sah [NAME] am [DATE]."),
        ("Hauptstraße 12, 10115 Berlin, 030/1234567, 03.04.61", "[ADDRESS], [NUMBER], [DATE]"),
        ("Mme Roux, le 1er août 2020, 3 de enero de 2021", "[NAME], le [DATE], [DATE]"),
        ("姓名：张伟性别：男，2024年3月12日", "姓名：[NAME]性别：男，[DATE]"),
        ("于2024-03-12复查，邮箱a@example.com联系", "于[DATE]复查，邮箱[EMAIL]联系"),
        ("电话13800000000，１３９００００００００或", "电话[NUMBER]，[NUMBER]或"),
        ("身份证11010519491231002X", "身份证[NUMBER]"),
    ],
)
def test_the_whole_identifier_is_masked_and_nothing_else(text, masked):
    assert mask(text).text == masked


@given(st.lists(st.sampled_from(["Dr.  Okafor", "3/4/2019", "é😀", "lung", "a@b.org"]), min_size=1))
def test_a_span_of_the_masked_text_is_found_in_the_original(words):
    text = " ;\n ".join(words)
    masked, start = mask(text), 0
    for word, shown in zip(words, masked.text.split(" ;\n "), strict=True):
        assert text[slice(*masked.original_span(start, start + len(shown)))] == word
        if shown != word:
            assert text[slice(*masked.original_span(start + 1, start + 2))] == word
        start += len(shown) + 4
    assert [each.original for each in masked.replacements] == [
        word for word in words if word not in {"é😀", "lung"}
    ]


def test_an_items_context_and_columns_are_masked_too():
    item = Item("a", "Ask Dr. Okafor", "On 3/4/2019. Ask Dr. Okafor", columns={"by": "Dr. Roe"})
    shown = mask_item(item)
    assert (shown.text, shown.context) == ("Ask [NAME]", "On [DATE]. Ask [NAME]")
    assert shown.columns == {"by": "[NAME]"}


@pytest.mark.parametrize(
    ("document", "names"),
    [
        ("Patient: OKAFOR, CHIDI. Write to chidi@example.org.", {"okafor", "chidi"}),
        ("Seen by Dr.\nAnn Roe\nChest Radiograph", {"ann", "roe"}),
        ("TOLD DR. ROE ABOUT PNEUMOTHORAX.", {"roe"}),
        ("Mr. Small has a small effusion.", set()),
        ("Dr. Roe ECG. Sent to Dr. Poe Infective Endocarditis Clinic.", {"roe"}),
        ("Herr Dr. Müller kam.", {"müller"}),
    ],
)
def test_the_words_of_a_documents_names(document, names):
    assert names_in(document) == names


WORDS = ["Okafor", "OKAFOR", "okafor", "Dr.", "Phone", "May", "3", "2021", "Left", "555-010-4477"]


@given(st.lists(st.sampled_from(WORDS)), st.frozensets(st.sampled_from(WORDS).map(str.casefold)))
def test_the_masking_is_worked_out_again_without_the_names(words, names):
    masked = mask(text := " ".join(words), names)
    assert masked_as(masked.text, text) == masked
