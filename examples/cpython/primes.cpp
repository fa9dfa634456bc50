#include <Python.h>

#include "sieve.h"

namespace {

PyObject* count(PyObject*, PyObject* argument) {
  const size_t limit = PyLong_AsSize_t(argument);
  if (PyErr_Occurred()) return nullptr;
  return PyLong_FromSize_t(count_primes_below(limit));
}

PyMethodDef methods[] = {
    {"count", count, METH_O, "count(limit): how many primes lie below limit."},
    {nullptr, nullptr, 0, nullptr},
};

PyModuleDef module = {PyModuleDef_HEAD_INIT, "primes", nullptr, 0, methods};

}  // namespace

PyMODINIT_FUNC PyInit_primes() { return PyModule_Create(&module); }
