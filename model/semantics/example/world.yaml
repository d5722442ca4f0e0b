# The microworld of Brouwer, Crocker & Venhuizen, "Neural semantics": 26 propositions.
# The entities, the predicates and the first constraint are the chapter's. The rest is a reconstruction.
format: 1

# Each kind, with its entities. A kind may take in kinds that stand above it.
entities:
  person: [john, ellen]
  place: [restaurant, bar]
  food: [pizza, fries]
  beverage: [wine, beer]
  item: [food, beverage]

# Each predicate, with the kinds of its arguments.
predicates:
  enter: [person, place]
  ask_menu: [person]
  order: [person, item]
  eat: [person, food]
  drink: [person, beverage]
  pay: [person]
  leave: [person]

# What holds in every observation. A variable such as ?p stands for every entity that fits.
constraints:
  - not (enter(?p, restaurant) and enter(?p, bar))
  - eat(?p, ?f) implies order(?p, ?f)
  - drink(?p, ?b) implies order(?p, ?b)
  - pay(?p) and (enter(?p, ?x) or ask_menu(?p)) implies exists ?i in item (order(?p, ?i))
  - order(?p, ?i) and leave(?p) implies pay(?p)

# The chance that a proposition is made true when its turn comes. The first rule that fits is used; with none, 0.5.
probabilities:
  enter(?p, ?x) if enter(?q, ?x) and ?q != ?p: 0.9

  order(?p, pizza) if order(?p, fries): 0.1
  order(?p, pizza) if enter(?p, restaurant): 0.7
  order(?p, pizza) if enter(?p, bar): 0.3
  order(?p, fries) if order(?p, pizza): 0.1
  order(?p, fries) if enter(?p, bar): 0.7
  order(?p, fries) if enter(?p, restaurant): 0.3

  order(?p, wine) if order(?p, beer): 0.1
  order(?p, beer) if order(?p, wine): 0.1
  order(john, beer): 0.69
  order(john, wine): 0.3
  order(ellen, wine): 0.69
  order(ellen, beer): 0.3

  eat(?p, ?f) if order(?p, ?f): 0.9
  eat(?p, ?f): 0.2

  drink(?p, ?b) if order(?p, ?b): 0.9
  drink(john, beer): 0.3
  drink(ellen, wine): 0.3
  drink(?p, ?b): 0.1

# Whether to keep an observation in which nothing at all is true.
allow_empty: false
