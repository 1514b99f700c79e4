// The PDF and the PNG. Text arrives as JSON strings, which Typst never reads as markup.
#let content = json(bytes(sys.inputs.content))
#let paged = sys.inputs.kind == "pdf"
#let (green, red, grey) = (rgb("#1a7340"), rgb("#b3261e"), rgb("#59626b"))
#let width = 165mm

#set document(title: content.title, date: none)
#set page(
  width: 210mm,
  height: if paged { 297mm } else { auto },
  margin: (x: (210mm - width) / 2, top: 20mm, bottom: 22mm),
  footer: if paged {
    context align(center, text(9pt, grey, counter(page).display("1 / 1", both: true)))
  },
)
#set text(font: ("Libertinus Serif", "DejaVu Sans"), size: 10.5pt, hyphenate: false, overhang: false)
#set par(leading: 0.6em, spacing: 1.15em)
#set list(indent: 0.4em, spacing: 0.7em)
#show heading: set block(above: 1.5em, below: 0.8em)
#show heading.where(level: 1): set text(13pt)
#show heading.where(level: 2): set text(11pt)

// A long word may break anywhere, since it would otherwise run off its cell or the page.
#let wrap(string) = {
  show regex("[!-~\p{Latin}\p{Greek}\p{Cyrillic}]{25,}"): word => word.text.clusters().map(box).join()
  string
}

#let caption(kind, words) = {
  counter(kind).step()
  text(9.5pt)[#strong[#kind #context counter(kind).display().] #wrap(words)]
}

#let gutter = 9pt

// The width at which a column wraps nowhere, and the least at which it still reads well.
#let extent(column, size) = {
  let widest(strings, weight) = calc.max(
    0pt,
    ..strings.dedup().map(string => measure(text(size, weight: weight, string)).width),
  )
  let words(strings) = strings.map(string => string.split()).flatten()
  let weight = if column.failed.len() > 0 { "bold" } else { "regular" }
  let padded = column.cells.zip(column.paddings).map(pair => pair.join())
  let cells = widest(padded, weight)
  let word = calc.max(widest(words(padded), weight), widest(words((column.name,)), "bold"))
  let full = calc.max(cells, widest((column.name,), "bold"))
  // Long text gets more room, so that its rows stay short.
  let prose = calc.min(cells, calc.max(9 * size, calc.min(cells / 4, 24 * size)))
  let least = calc.max(prose, calc.min(word, 20 * size))
  (..column, full: full + gutter + 0.1pt, least: least + gutter + 0.1pt)
}

#let total(columns, key) = columns.map(column => column.at(key)).sum(default: 0pt)

#let panel(columns) = {
  let (least, full) = (total(columns, "least"), total(columns, "full"))
  // Spare room goes first to the columns that need little more.
  let (spare, waiting) = (calc.max(width - least, 0pt), columns.len())
  let widths = columns.map(column => column.least * calc.min(1, width / least))
  for (at, column) in columns.enumerate().sorted(key: ((_, column)) => column.full - column.least) {
    let extra = calc.min(column.full - column.least, spare / waiting)
    widths.at(at) += extra
    spare -= extra
    waiting -= 1
  }
  let cell(column, row) = {
    let body = wrap(column.cells.at(row))
    if column.numeric { body = box(body + hide(column.paddings.at(row))) }
    if row in column.failed { table.cell(fill: red.lighten(88%), text(red, weight: "bold", body)) } else { body }
  }
  let rows = columns.first().cells.len()
  set table.cell(breakable: false)
  block(breakable: rows > 16, above: 0.8em, table(
    columns: widths.map(it => it + calc.min(spare / columns.len(), 12pt)),
    align: columns.map(column => if column.numeric { right } else { left }),
    inset: (x: gutter / 2, y: 0.38em),
    stroke: none,
    table.header(
      table.hline(stroke: 0.8pt),
      ..columns.map(column => table.cell(align: bottom, strong(wrap(column.name)))),
      table.hline(stroke: 0.4pt),
    ),
    ..range(rows).map(row => columns.map(column => cell(column, row))).flatten(),
    table.hline(stroke: 0.8pt),
  ))
}

// A wide table takes smaller type; one that is still too wide is set in parts, its key columns repeated.
#let tabulate(it) = context {
  let size = 9pt
  let columns = it.columns.map(column => extent(column, size))
  if total(columns, "least") > width {
    size = 8pt
    columns = it.columns.map(column => extent(column, size))
  }
  let keys = columns.slice(0, calc.min(it.keys, columns.len()))
  if total(keys, "least") > width / 2 { keys = () }
  let parts = (keys,)
  for column in columns.slice(keys.len()) {
    if total(parts.last(), "least") + column.least > width { parts.push(keys) }
    parts.last().push(column)
  }
  set text(size)
  set par(leading: 0.45em)
  for part in parts { if part.len() > 0 { panel(part) } }
}

#let blocks = (
  verdict: it => {
    let colour = if it.ok == none { grey } else if it.ok { green } else { red }
    block(width: 100%, inset: 11pt, fill: colour.lighten(92%), stroke: (left: 3pt + colour), {
      text(12pt, colour.darken(20%), weight: "bold", wrap(it.text))
      if it.detail != "" { parbreak() + wrap(it.detail) }
    })
  },
  heading: it => heading(level: it.level, wrap(it.text)),
  paragraph: it => block(sticky: it.text.ends-with(":"), par(wrap(it.text))),
  bullets: it => list(..it.items.map(wrap)),
  facts: it => context {
    set text(10pt)
    let names = calc.max(0pt, ..it.items.map(((name, _)) => measure(text(10pt, name)).width))
    show: block.with(breakable: it.items.len() > 12)
    grid(
      columns: (calc.min(names + 1pt, 0.3 * width), 1fr),
      column-gutter: 1.4em,
      row-gutter: 0.65em,
      ..it.items.map(((name, value)) => (text(grey, wrap(name)), wrap(value))).flatten(),
    )
  },
  table: it => block(above: 1.4em, below: 1.4em, {
    if it.caption != "" { block(sticky: true, caption("Table", it.caption)) }
    tabulate(it)
    if it.note != "" { block(above: 0.7em, text(9pt, grey, it.note)) }
  }),
  figure: it => block(breakable: false, width: 100%, above: 1.4em, below: 1.4em, context {
    let drawing = image.with(bytes(it.svg), format: "svg", alt: it.caption)
    let size = measure(drawing())
    align(center, drawing(width: size.width * calc.min(1, width / size.width, 210mm / size.height)))
    block(above: 0.5em, caption("Figure", it.caption))
  }),
  maths: it => context {
    set par(leading: 0.75em)
    let formula = eval("$ " + it.source + " $")
    let natural = measure(formula).width
    if natural <= width { formula } else {
      block(scale(width / natural * 100%, reflow: true, box(width: natural, formula)))
    }
  },
  code: it => block(width: 100%, inset: 8pt, fill: luma(246), {
    show regex("\S{60,}"): word => wrap(word.text)
    raw(it.text, lang: it.language, block: true)
  }),
)

#block(below: 1.1em, text(18pt, weight: "bold", wrap(content.title)))
#for it in content.blocks { blocks.at(it.kind)(it) }
