// Package job holds what Chute stores about a job (its Spec and its Record), and
// decides what happens to it next. It does no I/O, reads no clock and knows no
// backend: Decide is a function of a record, some facts and a time.
package job
