#include <Python.h>

#include <string>

#include "calculator/registry.h"
#include "google/protobuf/text_format.h"
#include "proto/report.pb.h"

static PyObject* Report(PyObject*, PyObject* args) {
  int x;
  if (!PyArg_ParseTuple(args, "i", &x)) return nullptr;
  calculator::Report report;
  for (auto* op = calculator::Operation::First(); op; op = op->next) {
    auto* result = report.add_results();
    result->set_operation(op->name);
    result->set_value(op->apply(x));
  }
  std::string text;
  if (!google::protobuf::TextFormat::PrintToString(report, &text)) {
    return PyErr_Format(PyExc_RuntimeError, "cannot print the report");
  }
  return PyUnicode_FromString(text.c_str());
}

static PyMethodDef methods[] = {
    {"report", Report, METH_VARARGS, "Applies every registered operation to a number."},
    {},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "calculator", nullptr, -1, methods};

PyMODINIT_FUNC PyInit_calculator() { return PyModule_Create(&definition); }
