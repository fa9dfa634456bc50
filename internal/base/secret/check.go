package secret

import (
	"bytes"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"strings"
)

// Ref is a secret that a step needs, and that its record lacks.
type Ref struct {
	Name string
	// Check, if not empty, tells the right value from another. It is a salt and a
	// slow hash, as a password would be stored, and never leaves the home.
	Check []byte
}

const (
	saltSize, hashSize = 16, 8
	iterations         = 600_000
)

// NewCheck takes about a tenth of a second, and so does each guess at the value.
func NewCheck(value string) []byte {
	salt := make([]byte, saltSize)
	_, _ = rand.Read(salt)
	return check(salt, value)
}

func check(salt []byte, value string) []byte {
	hash, _ := pbkdf2.Key(sha256.New, value, salt, iterations, hashSize)
	return append(salt[:saltSize:saltSize], hash...)
}

// Accepts reports whether value is the one that was masked.
func (r Ref) Accepts(value string) bool {
	return len(r.Check) == saltSize+hashSize && bytes.Equal(check(r.Check[:saltSize], value), r.Check)
}

// Variable is the one by which a user gives the value.
func (r Ref) Variable() string { return "SAGGAR_SECRET_" + strings.ToUpper(identifier(r.Name)) }

// maxCandidates bounds the checks for one secret, which are slow.
const maxCandidates = 16

// Recover returns the value in the set that was masked under ref's name. It tries
// those of that name, whatever number set them apart.
func (s *Set) Recover(ref Ref) (string, bool) {
	stem := func(name string) string {
		return strings.Map(func(c rune) rune {
			if c == '_' || isDigit(byte(c)) {
				return -1
			}
			return c
		}, strings.ToUpper(name))
	}
	tried := 0
	for i := 0; i < s.Len() && tried < maxCandidates; i++ {
		if secret := s.secrets[i]; stem(secret.name) == stem(ref.Name) {
			if tried++; ref.Accepts(secret.value) {
				return secret.value, true
			}
		}
	}
	return "", false
}
