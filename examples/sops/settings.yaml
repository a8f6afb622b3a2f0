# Made-up values, for publish.sh to encrypt. In a real repository, commit only the encrypted file.
issuer: https://login.example.com
database:
  user: shop
  password: made-up-password
