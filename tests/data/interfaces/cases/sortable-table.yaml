id: sortable-table
tier: T3
author: model
tags: [lists]
prompt: >
  A table of people, with the columns Name and Age. Each heading holds a button that sorts by that column.
  Only the heading of the sorted column has aria-sort, which is "ascending".
context:
  people:
    - { name: Bo, age: 9 }
    - { name: Cy, age: 30 }
    - { name: Ann, age: 41 }
state: { column: name }
functions:
  sorted:
    js: "() => [...people].sort((a, b) => (a[column()] < b[column()] ? -1 : 1))"
    doc: the people, sorted by the field that column names
assertions:
  - &by-name { type: selector_texts, selector: td, values: [Ann, 41, Bo, 9, Cy, 30] }
  - type: after_click
    selector: { role: button, name: Age }
    then:
      - { type: selector_texts, selector: td, values: [Bo, 9, Cy, 30, Ann, 41] }
      - { type: selector_texts, selector: "th[aria-sort=ascending]", values: [Age] }
  - type: after_click
    selector: { role: button, name: Name }
    then:
      - *by-name
      - { type: selector_texts, selector: "th[aria-sort=ascending]", values: [Name] }
