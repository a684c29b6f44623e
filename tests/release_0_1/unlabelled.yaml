kind: fraud

columns:
  amount: number
  income: {type: number, missing: -1}
  purpose: category

model: {name: autoencoder, params: {layers: [4, 2], epochs: 3}}
