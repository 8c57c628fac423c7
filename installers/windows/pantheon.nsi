; Installs for one user, with no administrator. package_windows.py defines VERSION, FROZEN, TARGET and ICON.

Unicode true
; NSIS for Windows makes only 32-bit installers. Debian's also has this target, which needs no 32-bit Wine.
!ifndef STOCK
    !if /FileExists "${NSISDIR}/Stubs/zlib-amd64-unicode"
        Target amd64-unicode
    !endif
!endif
!include LogicLib.nsh
!include MUI2.nsh

!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Pantheon"

Name "Pantheon"
OutFile "${TARGET}"
RequestExecutionLevel user
ManifestDPIAware true
SetCompressor /SOLID lzma
; The folder has no version in its name, and an upgrade keeps it: clients' settings and the login entry point into it.
InstallDir "$LOCALAPPDATA\Programs\Pantheon"
InstallDirRegKey HKCU "${UNINSTALL_KEY}" "InstallLocation"

!ifdef ICON
    !define MUI_ICON "${ICON}"
    !define MUI_UNICON "${ICON}"
!endif
!define MUI_WELCOMEPAGE_TEXT "This installs Pantheon ${VERSION} for you alone. It needs Git for Windows.$\n$\n\
    If Pantheon is running, it is closed first, and agents that are open need to reconnect to its MCP server."
!define MUI_FINISHPAGE_RUN "$INSTDIR\pantheon-tray.exe"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "Pantheon disconnects its clients and removes its login entry. Your vault and settings stay."
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

Var QuitStatus

; Every open agent session has a `pantheon mcp`, and Windows replaces no file that is in use. This ends the processes
; of this folder's two programs, and no others. That is safe at any moment: the next writer picks up what they left.
!macro EndProcesses
    System::Alloc 65536
    Pop $0
    System::Call "kernel32::K32EnumProcesses(p r0, i 65536, *i .r1)"
    ${DoWhile} $1 > 0
        IntOp $1 $1 - 4
        IntPtrOp $2 $0 + $1
        System::Call "*$2(i .r2)"
        ; SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_TERMINATE
        System::Call "kernel32::OpenProcess(i 0x101001, i 0, i r2) p .r3"
        ${If} $3 P<> 0
            System::Call "kernel32::QueryFullProcessImageNameW(p r3, i 0, w .r4, *i ${NSIS_MAX_STRLEN})"
            ${If} $4 == "$INSTDIR\pantheon.exe"
            ${OrIf} $4 == "$INSTDIR\pantheon-tray.exe"
                System::Call "kernel32::TerminateProcess(p r3, i 0)"
                System::Call "kernel32::WaitForSingleObject(p r3, i 5000)"
            ${EndIf}
            System::Call "kernel32::CloseHandle(p r3)"
        ${EndIf}
    ${Loop}
    System::Free $0
!macroend

; Only Pantheon's own files, whatever else the folder holds. The programs go first, so that no hook starts one anew.
!macro RemoveProgram
    !insertmacro EndProcesses
    Delete "$INSTDIR\pantheon.exe"
    Delete "$INSTDIR\pantheon-tray.exe"
    RMDir /r "$INSTDIR\_internal"
!macroend

Section
    ${If} ${FileExists} "$INSTDIR\pantheon.exe"
        nsExec::ExecToLog '"$INSTDIR\pantheon.exe" quit'
        Pop $QuitStatus
        !insertmacro RemoveProgram
    ${EndIf}

    SetOutPath "$INSTDIR\_internal"
    File /r "${FROZEN}\_internal\*"
    SetOutPath "$INSTDIR"
    File "${FROZEN}\*.exe"
    CreateDirectory "$INSTDIR\footprints" ; See footprints.py.
    WriteUninstaller "$INSTDIR\uninstall.exe"
    CreateShortcut "$SMPROGRAMS\Pantheon.lnk" "$INSTDIR\pantheon-tray.exe"

    WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayName" "Pantheon"
    WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayVersion" "${VERSION}"
    WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayIcon" "$INSTDIR\pantheon-tray.exe"
    WriteRegStr HKCU "${UNINSTALL_KEY}" "InstallLocation" "$INSTDIR"
    WriteRegStr HKCU "${UNINSTALL_KEY}" "UninstallString" '"$INSTDIR\uninstall.exe"'
    WriteRegStr HKCU "${UNINSTALL_KEY}" "QuietUninstallString" '"$INSTDIR\uninstall.exe" /S'
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" "NoModify" 1
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" "NoRepair" 1

    nsExec::ExecToLog '"$INSTDIR\pantheon.exe" add-to-path'
    Pop $0

    ${If} ${Silent} ; Otherwise the last page offers it.
    ${AndIf} $QuitStatus == 0
        Exec '"$INSTDIR\pantheon-tray.exe"'
    ${EndIf}
SectionEnd

Section Uninstall
    nsExec::ExecToLog '"$INSTDIR\pantheon.exe" uninstall --yes'
    Pop $0
    ${If} $0 != 0
        SetDetailsView show
        ${If} ${Cmd} `MessageBox MB_YESNO|MB_ICONEXCLAMATION "Something still points at Pantheon, as the details say. Remove it anyway?" /SD IDYES IDNO`
            Abort "Pantheon is still installed."
        ${EndIf}
    ${EndIf}

    !insertmacro RemoveProgram
    Delete "$SMPROGRAMS\Pantheon.lnk"
    Delete "$INSTDIR\uninstall.exe"
    RMDir "$INSTDIR\footprints" ; It is empty unless something was left to undo.
    RMDir "$INSTDIR"
    DeleteRegKey HKCU "${UNINSTALL_KEY}"
SectionEnd
