"""PDF and Word files give Markdown that says what their pages show."""

import io
import random

import docx
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from packing import pdf_of_objects

FONTS = {"R": "Helvetica", "B": "Helvetica-Bold", "T": "Courier"}
PROSE = [
    "The river runs past the mill and under the old bridge, and",
    "then it turns to the north, where the meadows lie open to",
    "the wind and the sheep stand about in the rain, until the",
]


def pdf(*pages):
    kids = " ".join(f"{3 + 2 * at} 0 R" for at in range(len(pages)))
    fonts = " ".join(
        f"/{key} << /Type /Font /Subtype /Type1 /BaseFont /{name} /Encoding /WinAnsiEncoding >>"
        for key, name in FONTS.items()
    )
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 600 800] >>",
    ]
    for drawing in pages:
        resources = f"/Resources << /Font << {fonts} >> >>"
        objects.append(f"<< /Type /Page /Parent 2 0 R {resources} /Contents {len(objects) + 2} 0 R >>")
        objects.append(f"<< /Length {len(drawing)} >>\nstream\n{drawing}\nendstream")
    return pdf_of_objects(objects, "cp1252")


def lines(y, *texts, x=40, font="R", size=10):
    return "".join(
        f"BT /{font} {size} Tf {x} {y - 1.2 * size * at} Td ({text}) Tj ET\n" for at, text in enumerate(texts)
    )


def raised(text, rise=4):
    return f") Tj /R 7 Tf {rise} Ts ({text}) Tj /R 10 Tf 0 Ts ("


def read(reader, name, content):
    reader.read({name: content})
    (text,) = reader.texts()
    return text


def test_a_hyphen_at_a_lines_end_stays_if_the_word_has_it(reader):
    page = lines(
        700,
        "The bridge needs a well-",
        "known builder, says the Franco-",
        "German report on state-of-the-",
        "art repairs and their mainte-",
        "nance. The co-op sent an e-",
        "mail to the other local co-",
        "op on the whole of the pre-",
        "and post-war work on 32-",
        "bit parts, and on the selfish-",
        "ness of those who are with-",
        "out them.",
    )
    assert read(reader, "a.pdf", pdf(page)) == (
        "The bridge needs a well-known builder, says the Franco-German report on state-of-the-art repairs "
        "and their maintenance. The co-op sent an e-mail to the other local co-op on the whole of the pre- "
        "and post-war work on 32-bit parts, and on the selfishness of those who are without them."
    )


def test_a_paragraph_goes_on_across_columns_pages_and_footnotes(reader):
    def page(number, body):
        return lines(770, "A Walk by the River") + body + lines(30, number + 16, x=300)

    first = lines(700, "The River", size=16) + lines(670, *PROSE) + lines(700, *map(str.lower, PROSE), x=320)
    first += lines(103, "1", x=320, size=6) + lines(100, "A note on the mill.", x=324, size=8)
    second = lines(700, "evening comes.") + lines(660, *PROSE[:2], "the sky.")
    prose = " ".join(PROSE)
    assert read(reader, "a.pdf", pdf(page(1, first), page(2, second), page(3, lines(700, "The end.")))) == (
        f"# The River\n\n{prose} {prose.lower()} evening comes.\n\n[1] A note on the mill.\n\n"
        f"{PROSE[0]} {PROSE[1]} the sky.\n\nThe end."
    )


def test_what_recurs_within_the_text_is_no_running_head(reader):
    pages = [lines(720, f"Exercise {number}") + lines(600, "Show your work.") for number in (1, 2, 3)]
    text = read(reader, "a.pdf", pdf(*pages))
    assert text == "\n\n".join(f"Exercise {number}\n\nShow your work." for number in (1, 2, 3))


def test_code_lists_tables_verse_and_contents_keep_their_lines(reader):
    verse = [
        "The curfew tolls the knell of parting day,",
        "The lowing herd wind slowly over the lea,",
        "The ploughman homeward plods his weary way,",
        "And leaves the world to darkness and to me.",
    ]
    page = lines(740, f"1. Mills {'. ' * 30}3", f"2. Bridges {'.' * 50}12") + lines(
        700, *PROSE[:2], "the sky:"
    )
    page += lines(650, "def f(x):", font="T") + lines(638, "y = x -", "1", x=64, font="T")
    page += lines(602, "return y", x=64, font="T") + lines(602, "# done", x=130, font="T")
    page += lines(570, f"• {PROSE[0]}") + lines(558, "so on", x=47) + lines(546, "• the other")
    page += lines(510, "3. Third", "4. Fourth")
    for y, row in ((470, ("Town", "Mills", "Inns")), (458, ("Ely", "", "4")), (446, ("Rye", "2", "7"))):
        page += "".join(lines(y, cell, x=40 + 80 * at) for at, cell in enumerate(row) if cell)
    assert read(reader, "a.pdf", pdf(page + lines(400, *verse))).split("\n\n") == [
        "1. Mills 3\n2. Bridges 12",
        f"{PROSE[0]} {PROSE[1]} the sky:",
        "```\ndef f(x):\n    y = x -\n    1",
        "    return y   # done\n```",
        f"- {PROSE[0]} so on\n- the other\n3. Third\n4. Fourth",
        "| Town | Mills | Inns |\n| --- | --- | --- |\n| Ely |  | 4 |\n| Rye | 2 | 7 |",
        "\n".join(verse),
    ]


def test_a_raised_digit_does_not_join_its_number(reader):
    body = f"In 1874{raised(3)} it held 10{raised(6)} or 2{raised(30)}"
    body += f" drops of H{raised(2, -2)}O, the 1{raised('st')}."
    text = read(reader, "a.pdf", pdf(lines(700, body) + lines(300, f"{raised(3)}Or later.")))
    assert text == "In 1874[3] it held 10^6 or 2^{30} drops of H_{2}O, the 1st.\n\n[3] Or later."


def test_a_typescript_is_prose(reader):
    assert read(reader, "a.pdf", pdf(lines(700, *PROSE, "end.", font="T"))) == " ".join([*PROSE, "end."])


def test_a_scan_of_any_size_is_a_rejected_row(reader):
    pixels = random.Random(0).randbytes(10_000).hex()
    image = f"q 600 0 0 800 0 0 cm BI /W 100 /H 100 /BPC 8 /CS /G /F /AHx ID {pixels}> EI Q\n"
    stamped = pdf(*(image + lines(30, number, x=300) for number in (1, 2)))
    texts = {f"{name}.pdf": pdf(lines(700, name)) for name in ("One", "Two")}
    reader.read(texts | {"scan.pdf": pdf(image), "stamped.pdf": stamped})
    assert reader.texts() == ["One", "Two"]
    assert reader.query("select file, reason from rejected order by file") == [
        (name, "it holds no text; a scan needs OCR first") for name in ("scan.pdf", "stamped.pdf")
    ]


def saved(document, *paragraphs):
    for inner in paragraphs:
        document.element.body[-1].addprevious(parse_xml(f"<w:p {nsdecls('w', 'm')}>{inner}</w:p>"))
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def run(text, settings=""):
    return f'<w:r><w:rPr>{settings}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def test_word_keeps_headings_tables_and_code(reader):
    document = docx.Document()
    document.add_heading("Mills", 2)
    table = document.add_table(3, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Place"
    table.cell(1, 0).merge(table.cell(2, 0)).text = "Kent"
    table.cell(0, 2).text, table.cell(1, 2).text, table.cell(2, 1).text = "Count", "4", "a|b"
    for line in ("if a:", "", "    b  = 1"):
        document.add_paragraph().add_run(line).font.name = "Consolas"
    document.add_paragraph("2 * 3 is_so", "Quote")
    document.add_paragraph("Outer", "List Bullet")
    document.add_paragraph("Inner", "List Bullet 2")
    assert read(reader, "a.docx", saved(document)) == (
        "## Mills\n\n| Place |  | Count |\n| --- | --- | --- |\n| Kent |  | 4 |\n|  | a\\|b |  |\n\n"
        "```\nif a:\n\n    b  = 1\n```\n\n> 2 * 3 is_so\n\n- Outer\n  - Inner"
    )


def test_word_lists_have_the_numbers_that_word_shows(reader):
    document = docx.Document()
    levels = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="{start}"/><w:numFmt w:val="{style}"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for at, (start, style, text) in enumerate([(3, "decimal", "%1."), (1, "lowerLetter", "(%2)")])
    )
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
    document.part.numbering_part.element.extend(
        parse_xml(
            f'<w:all {nsdecls("w")}><w:abstractNum w:abstractNumId="70">{levels}</w:abstractNum>'
            '<w:num w:numId="70"><w:abstractNumId w:val="70"/></w:num>'
            f'<w:num w:numId="71"><w:abstractNumId w:val="70"/>{restart}</w:num></w:all>'
        )
    )

    def item(text, level=0, of=70):
        return (
            f'<w:pPr><w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{of}"/></w:numPr></w:pPr>{run(text)}'
        )

    items = (
        item("A"),
        item("B", 1),
        item("C", 1),
        run("Aside"),
        item("D"),
        item("E", 1),
        run("New"),
        item("F", of=71),
    )
    assert read(reader, "a.docx", saved(document, *items)) == (
        "3. A\n   (a) B\n   (b) C\n\nAside\n\n4. D\n   (a) E\n\nNew\n\n1. F"
    )


def test_word_keeps_scripts_and_notes_and_leaves_out_what_is_not_shown(reader):
    document, up, down = (
        docx.Document(),
        '<w:vertAlign w:val="superscript"/>',
        '<w:vertAlign w:val="subscript"/>',
    )
    note = f'<w:footnote w:id="7"><w:p>{run("Or later.")}</w:p></w:footnote>'
    notes = f"<w:footnotes {nsdecls('w')}>{note}</w:footnotes>"
    part = Part(
        PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, notes.encode(), document.part.package
    )
    document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    scripts = run("10") + run("3", up) + run("0", up) + run(" of H") + run("2", down) + run("O in 1874")
    changes = (
        run("It is ") + f"<w:del>{run('not ')}</w:del><w:ins>{run('so')}</w:ins>" + run("?", "<w:vanish/>")
    )
    paragraphs = (
        f'{scripts}<w:r><w:footnoteReference w:id="7"/></w:r>',
        f"<w:pPr><w:rPr><w:del/></w:rPr></w:pPr>{changes}",
        run(", at 5 ") + '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>' + run("m") + run("2", up),
    )
    assert read(reader, "a.docx", saved(document, *paragraphs)) == (
        "10^{30} of H_{2}O in 1874[1]\n\nIt is so, at 5 μm^2\n\n[1] Or later."
    )


def test_word_equations_are_latex(reader):
    def of(name, *inner):
        parts = (one if one.startswith("<") else f"<m:r><m:t>{one}</m:t></m:r>" for one in inner)
        return f"<m:{name}>{''.join(parts)}</m:{name}>"

    half, square = of("f", of("num", "1"), of("den", "2")), of("sSup", of("e", "x"), of("sup", "2"))
    total = of("nary", of("naryPr", '<m:chr m:val="∑"/>'), of("sub", "i=1"), of("sup", "n"), of("e", square))
    matrix = of("m", *(of("mr", of("e", a), of("e", b)) for a, b in ("ab", "cd")))
    formulas = {
        of("oMath", "m=ρV"): r"$m=\rho V$",
        of("oMath", half, of("rad", of("deg", "3"), of("e", "x+1"))): r"$\frac{1}{2}\sqrt[3]{x+1}$",
        of("oMath", of("func", of("fName", "sin"), of("e", of("acc", of("e", "y"))))): r"$\sin \hat{y}$",
        of("oMathPara", of("oMath", total)): r"$$\sum_{i=1}^{n} x^{2}$$",
        of("oMath", of("d", of("e", matrix))): r"$\left(\begin{matrix}a& b \\ c& d\end{matrix}\right)$",
    }
    assert read(reader, "a.docx", saved(docx.Document(), *formulas)).split("\n\n") == list(formulas.values())
