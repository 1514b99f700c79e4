// The HTML page. Text arrives as JSON strings, which Typst escapes; maths becomes MathML.
#let content = json(bytes(sys.inputs.content))
#set document(title: content.title, date: none)

#let tag(name, body, ..attributes) = html.elem(name, attrs: attributes.named(), body)

#let caption(kind, words) = {
  counter(kind).step()
  [#strong[#kind #context counter(kind).display().] #words]
}

#let cell(name, column, words, failed: false, padding: "") = {
  let classes = (if column.numeric { "number" }, if failed { "failed" }, if words.len() > 40 { "long" })
  let class = classes.filter(it => it != none).join(" ")
  if padding != "" { words = [#words#tag("span", padding, class: "padding")] }
  if class == none { tag(name, words) } else { tag(name, words, class: class) }
}

#let tabulate(columns) = tag("table", {
  tag("thead", tag("tr", for column in columns { cell("th", column, column.name) }))
  tag("tbody", for row in range(columns.first().cells.len()) {
    tag("tr", for column in columns {
      cell("td", column, column.cells.at(row), failed: row in column.failed, padding: column.paddings.at(row))
    })
  })
})

#let blocks = (
  verdict: it => {
    let state = if it.ok == none { "neutral" } else if it.ok { "pass" } else { "fail" }
    tag("div", class: "verdict " + state, {
      tag("p", strong(it.text))
      if it.detail != "" { tag("p", it.detail) }
    })
  },
  heading: it => heading(level: it.level, it.text),
  paragraph: it => tag("p", it.text),
  bullets: it => list(..it.items),
  facts: it => tag("dl", for (name, value) in it.items { tag("dt", name) + tag("dd", value) }),
  table: it => tag("figure", {
    if it.caption != "" { tag("figcaption", caption("Table", it.caption)) }
    if it.columns.len() > 0 { tag("div", class: "scroll", tabulate(it.columns)) }
    if it.note != "" { tag("p", class: "note", it.note) }
  }),
  figure: it => tag("figure", {
    image(bytes(it.svg), format: "svg", alt: it.caption)
    tag("figcaption", caption("Figure", it.caption))
  }),
  maths: it => tag("div", class: "scroll maths", eval("$ " + it.source + " $")),
  code: it => raw(it.text, lang: it.language, block: true),
)

#tag("h1", content.title)
#for it in content.blocks { blocks.at(it.kind)(it) }
