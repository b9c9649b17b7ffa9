id: staff-table
kind: app
tier: T2
author: model
prompt: >-
  Show staff in a <table>, with a row in its <tbody> for each person: a cell for the name, then one for the years.
  They start in the order given. The button "Sort by years" sorts them from the fewest years to the most, and each
  later click reverses that order. As the user types in the field labelled "Filter", only the names that contain the
  text stay, whatever the case of its letters. An element with the role status reads like "2 of 4 shown".
context:
  staff:
    - { name: Marta, years: 9 }
    - { name: Omar, years: 12 }
    - { name: Lin, years: 2 }
    - { name: Priya, years: 5 }
steps:
  - { type: selector_texts, selector: tbody tr, values: [Marta 9, Omar 12, Lin 2, Priya 5] }
  - { type: after_click, selector: { role: button, text: Sort by years } }
  - { type: selector_texts, selector: tbody tr, values: [Lin 2, Priya 5, Marta 9, Omar 12] }
  - { type: after_type, selector: { label: Filter }, value: MAR }
  - { type: selector_texts, selector: tbody tr, values: [Marta 9, Omar 12] }
  - { type: selector_text, selector: { role: status }, value: 2 of 4 shown }
  - { type: after_click, selector: { role: button, text: Sort by years } }
  - { type: selector_texts, selector: tbody tr, values: [Omar 12, Marta 9] }
hidden:
  - context:
      staff:
        - { name: Zoe, years: 30 }
        - { name: Abe, years: 4 }
    steps:
      - { type: selector_text, selector: { role: status }, value: 2 of 2 shown }
      - { type: after_click, selector: { role: button, text: Sort by years } }
      - { type: selector_texts, selector: tbody tr, values: [Abe 4, Zoe 30] }
      - { type: after_type, selector: { label: Filter }, value: q }
      - { type: selector_text, selector: { role: status }, value: 0 of 2 shown }
