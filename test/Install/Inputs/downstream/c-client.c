// c-client IR [OPTION]: prints each kernel's results through the C API.
#include "kernel-opt-c/KernelOpt.h"

#include <stdio.h>

static void print(MlirStringRef text, void *stream) {
  fwrite(text.data, 1, text.length, stream);
}

static void printKernel(KoptResults results, intptr_t index) {
  static const char *const verdicts[] = {"not checked", "proved", "fault",
                                         "unknown"};
  KoptKernel kernel = koptResultsGetKernel(results, index);
  printf("%.*s on %.*s: %s, %d shared bytes\n", (int)kernel.name.length,
         kernel.name.data, (int)kernel.arch.length, kernel.arch.data,
         verdicts[kernel.verdict], (int)kernel.staticSharedBytes);
  for (intptr_t each = 0; each < kernel.findingCount; ++each) {
    KoptFinding finding = koptResultsGetFinding(results, index, each);
    MlirStringRef name = mlirIdentifierStr(mlirOperationGetName(finding.op));
    if (finding.severity == KoptSeverityError)
      printf("  %.*s at %.*s\n", (int)finding.id.length, finding.id.data,
             (int)name.length, name.data);
  }
}

int main(int argc, char **argv) {
  if (argc < 2)
    return 2;
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  koptRegisterInputDialects(registry);
  MlirContext context = mlirContextCreateWithRegistry(registry, false);
  MlirModule module =
      mlirModuleCreateParse(context, mlirStringRefCreateFromCString(argv[1]));
  if (mlirModuleIsNull(module))
    return 2;
  MlirStringRef option =
      mlirStringRefCreateFromCString(argc > 2 ? argv[2] : "");
  KoptResults results =
      koptAnalyze(mlirModuleGetOperation(module), argc > 2, &option);
  MlirStringRef error = koptResultsGetError(results);
  int status = error.length > 0;
  print(error, stdout);
  for (intptr_t index = 0; index < koptResultsGetKernelCount(results); ++index)
    printKernel(results, index);
  koptResultsPrintJSON(results, print, stdout);
  koptResultsDestroy(results);
  mlirModuleDestroy(module);
  mlirContextDestroy(context);
  mlirDialectRegistryDestroy(registry);
  return status;
}
